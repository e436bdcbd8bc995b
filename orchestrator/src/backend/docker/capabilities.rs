//! The capabilities of a container: the least that this engine and its host will sample with.

const ADMIN: &str = "SYS_ADMIN";
/// Before 5.8 these two were part of `SYS_ADMIN`, and Docker does not know them before 23.
const SAMPLING: [&str; 2] = ["BPF", "PERFMON"];
/// Only kernels before 5.11 count eBPF maps as locked memory.
const LOCKING: &str = "SYS_RESOURCE";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Capabilities(pub Vec<&'static str>);

impl Capabilities {
    pub(super) fn least() -> Self {
        Self([&SAMPLING[..], &["SYS_PTRACE", LOCKING]].concat())
    }

    /// Adds `SYS_ADMIN`, or gives `None` if the set has it already.
    pub(super) fn with_admin(&self) -> Option<Self> {
        if self.0.contains(&ADMIN) {
            return None;
        }
        Some(Self([&self.0[..], &[ADMIN]].concat()))
    }

    /// Tells what to ask for after the engine has refused a container. The engine gives its reason
    /// only in words.
    pub(super) fn after_refusal(&self, message: &str) -> Option<Self> {
        let without = |unwanted: &[&str]| {
            Self(
                self.0
                    .iter()
                    .copied()
                    .filter(|name| !unwanted.contains(name))
                    .collect(),
            )
        };
        if message.contains("unknown capability") {
            without(&SAMPLING).with_admin()
        } else {
            // An engine cannot grant what it does not have itself.
            let lacks_one = ["unable to apply caps", "CAP_SYS_RESOURCE"]
                .iter()
                .any(|words| message.contains(words));
            if lacks_one && self.0.contains(&LOCKING) {
                Some(without(&[LOCKING]))
            } else {
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_engine_that_does_not_know_bpf_is_asked_for_admin_and_each_step_is_taken_once() {
        const UNKNOWN: &str = r#"invalid CapAdd: unknown capability: "CAP_BPF""#;
        const NOT_HELD: &str = "unable to apply caps: operation not permitted";
        let least = Capabilities::least();
        assert_eq!(least.0, ["BPF", "PERFMON", "SYS_PTRACE", "SYS_RESOURCE"]);
        assert_eq!(least.after_refusal("no space left on device"), None);
        assert_eq!(
            least.after_refusal(NOT_HELD).unwrap().0,
            ["BPF", "PERFMON", "SYS_PTRACE"]
        );
        let last = least
            .after_refusal(UNKNOWN)
            .unwrap()
            .after_refusal(NOT_HELD)
            .unwrap();
        assert_eq!(last.0, ["SYS_PTRACE", "SYS_ADMIN"]);
        assert_eq!(
            [
                last.after_refusal(UNKNOWN),
                last.after_refusal(NOT_HELD),
                last.with_admin()
            ],
            [None, None, None]
        );
    }
}
