//! The functions under `hooks:`: their status as facts, and what a real patch says of it.

use stackproof_guest::{Counted, Hooked, Outcome, Workload};
use stackproof_profiler::{
    Fact, Facts, Source, Value,
    hooks::{self, Patch},
    native::Module,
};

use crate::{judge::guest::Proof, verdict::Confirmation};

pub const MAX_HOOKS: usize = 1000;
const HOOKABLE: &str = "hookable";

#[derive(Clone, Debug, Default)]
pub struct Guarded {
    pub facts: Facts,
    pub patches: Vec<Patch>,
    /// The names that the file has no function of.
    pub absent: Vec<String>,
}

pub fn guard(functions: &[String], module: &[u8]) -> Guarded {
    let module = Some(module)
        .filter(|_| !functions.is_empty())
        .and_then(|bytes| Module::parse(bytes.into()));
    let mut found = module
        .map(|module| {
            hooks::analyse(&module, |name| {
                functions.iter().any(|wanted| wanted == name)
            })
        })
        .unwrap_or_default();
    let mut guarded = Guarded::default();
    for function in functions.iter().collect::<std::collections::BTreeSet<_>>() {
        let (status, from) = match found.remove(function) {
            Some(Ok(patch)) => {
                let from = if patch.relocates {
                    "its prologue, relocated"
                } else {
                    "its prologue"
                };
                // Two names of one function share a hook.
                if guarded.patches.iter().all(|other| other.site != patch.site) {
                    guarded.patches.push(patch);
                }
                (HOOKABLE, from)
            }
            Some(Err(obstacle)) => (obstacle.name(), "its prologue"),
            None => {
                guarded.absent.push(fact(function));
                ("absent", "the symbols")
            }
        };
        guarded.facts.insert(
            fact(function),
            Fact {
                value: Value::Word(status.into()),
                source: Source::Code,
                from: from.into(),
            },
        );
    }
    guarded
}

fn fact(function: &str) -> String {
    format!("hook.{function}")
}

/// A hook is confirmed only if the workload called it.
pub fn judge(outcome: &Outcome, proof: &mut Proof) {
    match outcome {
        Outcome::Hooked(Hooked { plain, patched }) => {
            let called: Vec<_> = plain
                .calls
                .iter()
                .filter(|(_, calls)| **calls > 0)
                .map(|(function, _)| fact(function))
                .collect();
            let mut holds = proof.record("hooks.output", output(plain, patched));
            // Two counts of nothing are no check.
            if !called.is_empty() || plain.calls != patched.calls {
                holds &= proof.record("hooks.counts", counts(plain, patched));
            }
            proof.confirm(
                called.iter().filter(|_| holds).map(String::as_str),
                Confirmation::Probe,
            );
        }
        Outcome::Unsupported(reason) => proof.lacks(Workload::HOOKS, reason),
        Outcome::Failed(why) => _ = proof.record("hooks.output", Err(why.clone())),
        Outcome::Sampled(_) => _ = proof.record("hooks.output", Err("it was not hooked".into())),
    }
}

fn output(plain: &Counted, patched: &Counted) -> Result<String, String> {
    match plain.output == patched.output {
        _ if plain.output.is_empty() => Err("the workload printed nothing".into()),
        true => Ok(format!(
            "the workload prints the same with {} functions patched",
            patched.calls.len()
        )),
        false => Err(format!(
            "the workload's output changes\nplain   {}\npatched {}",
            plain.output, patched.output
        )),
    }
}

fn counts(plain: &Counted, patched: &Counted) -> Result<String, String> {
    let disputes = crate::judge::differing(&plain.calls, &patched.calls);
    let disputes: Vec<_> = disputes
        .map(|(function, calls, count)| {
            format!(
                "{function} was called {} times, and its hook counted {}",
                calls.unwrap_or(&0),
                count.unwrap_or(&0)
            )
        })
        .collect();
    let total = plain
        .calls
        .values()
        .fold(0, |total: u64, calls| total.saturating_add(*calls));
    if disputes.is_empty() {
        Ok(format!(
            "the hooks count the same {total} calls as the kernel's uprobes"
        ))
    } else {
        Err(disputes.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The checks that fail, and the facts that are confirmed, where `f` was called twice and `g` never.
    fn judged(output: &str, f: u64) -> (Vec<String>, Vec<String>) {
        let counted = |output: &str, f| Counted {
            output: output.into(),
            calls: [("f".into(), f), ("g".into(), 0)].into(),
        };
        let mut proof = Proof::default();
        judge(
            &Outcome::Hooked(Hooked {
                plain: counted("42", 2),
                patched: counted(output, f),
            }),
            &mut proof,
        );
        (
            proof
                .checks
                .into_iter()
                .filter(|check| !check.ok)
                .map(|check| check.name)
                .collect(),
            proof.confirmed.into_keys().collect(),
        )
    }

    #[test]
    fn only_a_hook_that_ran_and_changed_nothing_is_confirmed() {
        assert_eq!(judged("42", 2), (vec![], vec!["hook.f".into()]));
        assert_eq!(judged("41", 2), (vec!["hooks.output".into()], vec![]));
        assert_eq!(judged("42", 3), (vec!["hooks.counts".into()], vec![]));
    }
}
