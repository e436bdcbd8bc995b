//! Holds today's build to what release 0.1.0 wrote and accepted. `0.1.0/README.md` describes the
//! fixtures.

mod answers;
mod cells;
mod comparison;
mod fixtures;
mod interface;
#[path = "../sandbox/mod.rs"]
mod sandbox;
mod stored;

use std::{env, process::ExitCode};

use libtest_mimic::{Arguments, Completion, Trial};
use sandbox::Sandbox;

type Trials = &'static [(&'static str, fn())];

/// These groups need no tool and no download.
const OFFLINE: &[(&str, Trials)] = &[
    ("comparison", comparison::TRIALS),
    ("interface", interface::TRIALS),
    ("stored", stored::TRIALS),
];

/// These groups fetch real builds, and one of their trials boots a guest.
const ON_REAL_BUILDS: &[(&str, Trials)] = &[("answers", answers::TRIALS), ("cells", cells::TRIALS)];

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for (groups, needs_tools) in [(OFFLINE, false), (ON_REAL_BUILDS, true)] {
        for (group, tests) in groups {
            for &(name, test) in *tests {
                trials.push(Trial::ignorable_test(
                    format!("{group}::{name}"),
                    move || {
                        if needs_tools && let Some(problem) = reason_to_ignore() {
                            return Ok(Completion::ignored_with(problem));
                        }
                        test();
                        Ok(Completion::Completed)
                    },
                ));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Tells what this machine lacks, unless `STACKPROOF_REQUIRE_TOOLS` forbids ignoring a trial.
fn reason_to_ignore() -> Option<String> {
    if env::var_os("STACKPROOF_REQUIRE_TOOLS").is_some() {
        return None;
    }
    let doctor = Sandbox::new().run("doctor --arch x86_64");
    let mut lines = doctor.text.lines();
    lines.find_map(|line| Some(line.strip_prefix("problem ")?.to_owned()))
}
