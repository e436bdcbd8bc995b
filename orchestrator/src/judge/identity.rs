//! Whether what ran is what was asked for.

use stackproof_guest::Guest;
use stackproof_profiler::Arch;

/// What the host knows without asking the guest.
#[derive(Clone, Debug)]
pub struct Expected {
    pub arch: Arch,
    /// `None` where the backend does not choose the kernel.
    pub kernel_release: Option<String>,
    /// The text of the root filesystem's `/etc/os-release`, or else `/usr/lib/os-release`.
    pub os_release: Option<String>,
    pub module_hash: u64,
    /// The facts that the blueprint was made of. Stacks confirm those that no way or probe tests.
    pub used_facts: Vec<String>,
}

pub fn identity(expected: &Expected, guest: &Guest) -> Result<String, String> {
    let Guest {
        machine,
        kernel_release,
        os_release,
        module_hash,
        ..
    } = guest;
    let hash = |hash: Option<u64>| hash.map_or("unreadable".into(), |hash| format!("{hash:016x}"));
    let system = |text: &Option<String>| {
        text.as_deref()
            .map_or("absent".into(), |text| format!("{text:?}"))
    };
    let pairs = [
        (
            "the architecture",
            expected.arch.to_string(),
            machine.clone(),
        ),
        (
            "the kernel",
            expected
                .kernel_release
                .as_ref()
                .unwrap_or(kernel_release)
                .clone(),
            kernel_release.clone(),
        ),
        (
            "os-release",
            system(&expected.os_release),
            system(os_release),
        ),
        (
            "the interpreter's hash",
            hash(Some(expected.module_hash)),
            hash(*module_hash),
        ),
    ];
    match pairs.into_iter().find(|(_, asked, seen)| asked != seen) {
        Some((what, asked, seen)) => Err(format!("{what} is {seen}, expected {asked}")),
        None => Ok(format!(
            "Linux {kernel_release} on {machine}, with the interpreter that was inspected"
        )),
    }
}
