//! Judges a workload that ran twice: under the kernel's uprobes, and with its functions hooked.

use stackproof_guest::{Counted, Hooked, Outcome};

use super::{
    check::{Check, CheckName},
    golden::differing,
    proof::Proof,
};
use crate::{survey::hooks::fact_name, verdict::Confirmation};

pub(super) fn judge(workload: &str, outcome: &Outcome, proof: &mut Proof) {
    match outcome {
        Outcome::Hooked(hooked) => judge_both_runs(hooked, proof),
        Outcome::Unsupported(reason) => proof.note_unsupported(workload, reason),
        Outcome::Failed(why) => {
            proof.record(Check::failed(CheckName::HooksOutput, why));
        }
        Outcome::Sampled(_) | Outcome::Program(_) => {
            proof.record(Check::failed(CheckName::HooksOutput, "it was not hooked"));
        }
    }
}

/// A hook is confirmed only if the workload called its function.
fn judge_both_runs(Hooked { plain, patched }: &Hooked, proof: &mut Proof) {
    let called = plain.calls.iter().filter(|(_, calls)| **calls > 0);
    let called: Vec<_> = called.map(|(function, _)| fact_name(function)).collect();
    let mut holds = proof.record(check_output(plain, patched));
    // Two counts of nothing are no check.
    if !called.is_empty() || plain.calls != patched.calls {
        holds &= proof.record(check_counts(plain, patched));
    }
    if holds {
        proof.confirm(called.iter().map(String::as_str), Confirmation::Probe);
    }
}

fn check_output(plain: &Counted, patched: &Counted) -> Check {
    let outcome = if plain.output.is_empty() {
        Err("the workload printed nothing".into())
    } else if plain.output == patched.output {
        Ok(format!(
            "the workload prints the same with {} functions patched",
            patched.calls.len()
        ))
    } else {
        Err(format!(
            "the workload's output changes\nplain   {}\npatched {}",
            plain.output, patched.output
        ))
    };
    Check::new(CheckName::HooksOutput, outcome)
}

fn check_counts(plain: &Counted, patched: &Counted) -> Check {
    let disputes = differing(&plain.calls, &patched.calls).map(|(function, calls, counted)| {
        format!(
            "{function} was called {} times, and its hook counted {}",
            calls.unwrap_or(&0),
            counted.unwrap_or(&0)
        )
    });
    let total = plain.calls.values().copied().fold(0, u64::saturating_add);
    let agreement = format!("the hooks count the same {total} calls as the kernel's uprobes");
    Check::of_problems(
        CheckName::HooksCounts,
        &disputes.collect::<Vec<_>>(),
        &agreement,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the checks that fail and the facts that are confirmed. In the plain run, `f` was
    /// called twice and `g` never.
    fn judged(output: &str, calls_of_f: u64) -> (Vec<String>, Vec<String>) {
        let counted = |output: &str, calls_of_f| Counted {
            output: output.into(),
            calls: [("f".into(), calls_of_f), ("g".into(), 0)].into(),
        };
        let hooked = Hooked {
            plain: counted("42", 2),
            patched: counted(output, calls_of_f),
        };
        let mut proof = Proof::default();
        judge("hooks", &Outcome::Hooked(hooked), &mut proof);
        let failed = proof.checks.into_iter().filter(|check| !check.ok);
        (
            failed.map(|check| check.name).collect(),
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
