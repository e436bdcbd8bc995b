//! Each check of a program, on samples that are right and on samples that are damaged.

use stackproof_guest::{Call, FrameConventions, Hold, ProgramSupport};

use super::*;

const HOOK: &str = "/stackproof/hook/hook.x";
const HELD: &str = "main@app:1 load@app:5 on_signal@HOOK:9 stackproof_hold@HOOK:8";
/// `main` calls `load` from line 1 and `save` from line 2. `load` hands a block to `each`, in C,
/// and to `times`, which is built in but has a source.
const CALLS: [(&str, &str); 9] = [
    ("", "main@app:0"),
    ("main@app:1", "load@app:0"),
    ("main@app:2", "save@app:0"),
    ("load@app:5", "each"),
    ("each@app:5", "block@app:0"),
    ("load@app:5", "times@<core>:0"),
    ("times@<core>:3", "block@app:0"),
    ("block@app:6", "load@app:0"),
    ("save@app:9", "write@lib:0"),
];

/// `name@file:line`, or the bare name of a function in C.
fn frames(text: &str) -> Vec<Frame> {
    let frame = |word: &str| match word.split(['@', ':']).collect::<Vec<_>>()[..] {
        [function, file, line] => Frame {
            function: function.into(),
            file: Some(file.replace("HOOK", HOOK)),
            line: line.parse().unwrap(),
        },
        _ => Frame::named(word),
    };
    text.split_whitespace().map(frame).collect()
}

struct Trial {
    samples: Vec<Sample>,
    holds: usize,
    samples_due: u64,
    precision: Precision,
}

impl Trial {
    /// 1,000 right samples of the free program, and 80 of its ten holds.
    fn right() -> Self {
        let trial = Self {
            samples: Vec::new(),
            holds: 10,
            samples_due: 1000,
            precision: Precision::FULL,
        };
        trial
            .with("main@app:2 save@app:9 write@lib:33", 1000)
            .with(HELD, 80)
    }

    fn with(mut self, stack: &str, count: u64) -> Self {
        self.samples.push(Sample::of_frames(frames(stack), count));
        self
    }

    fn judge(self) -> Proof {
        let mut run = ProgramRun::default();
        let mut indices = |text: &str| -> Vec<u32> {
            let start = run.frames.len() as u32;
            run.frames.extend(frames(text));
            (start..run.frames.len() as u32).collect()
        };
        let calls = CALLS.map(|(caller, callee)| Call {
            caller: indices(caller).pop(),
            callee: indices(callee)[0],
        });
        let hold = Hold {
            pid: 7,
            frames: indices(HELD),
        };
        run.calls = calls.into();
        let witnessed = Witnessed {
            holds: vec![hold; self.holds],
            threads: [7].into(),
            samples_due: self.samples_due,
            ..Witnessed::default()
        };
        let language = Language {
            frames: FrameConventions {
                shows_c_functions: true,
                internal_files: Some("<core".into()),
                ..FrameConventions::default()
            },
            programs: Some(ProgramSupport {
                hook: "hook/hook.x".into(),
                ..ProgramSupport::default()
            }),
            ..Language::default()
        };
        let samples = ProgramSamples {
            name: "shop",
            language: &language,
            run: &run,
            turns: vec![(&witnessed, Ok(self.samples))],
        };
        let mut proof = Proof::default();
        samples.judge(self.precision, Thresholds::UNTIL_ENOUGH, &mut proof);
        proof
    }

    #[track_caller]
    fn passes(self) {
        let proof = self.judge();
        assert!(proof.holds() && proof.errors.is_empty(), "{proof:#?}");
        assert_eq!(proof.checks.len(), 2);
        assert!(proof.stacks.is_empty(), "a golden holds none of its stacks");
    }

    #[track_caller]
    fn fails(self, name: &str, words: &str) {
        let proof = self.judge();
        let failed: Vec<_> = proof.checks.iter().filter(|check| !check.ok).collect();
        assert!(
            matches!(failed[..], [check] if check.name == name && check.detail.contains(words)),
            "{failed:#?}"
        );
    }

    #[track_caller]
    fn gives_an_error(self, words: &str) {
        let proof = self.judge();
        assert!(proof.holds(), "{:#?}", proof.checks);
        assert!(proof.errors.concat().contains(words), "{:?}", proof.errors);
    }
}

#[test]
fn a_chain_passes_though_no_tracer_saw_its_whole_path() {
    let recursion = "load@app:5 each block@app:6 ".repeat(40);
    Trial::right()
        .with(&format!("main@app:1 {recursion}"), 500)
        .passes();
}

#[test]
fn a_call_that_was_never_made_fails_beyond_one_sample_in_a_hundred() {
    let stray = "main@app:1 load@app:5 write@lib:33";
    Trial::right().with(stray, 10).passes();
    let trial = Trial::right().with(stray, 11);
    trial.fails("stacks.shop", "load (app:5) never called write");
}

#[test]
fn a_call_from_another_line_fails_unless_lines_are_not_claimed() {
    let moved = || Trial::right().with("main@app:1 save@app:9", 100);
    moved().fails("stacks.shop", "main (app:1) never called save");
    let mut trial = moved();
    trial.precision.lines = false;
    trial.passes();
}

#[test]
fn a_stack_that_has_lost_its_outer_frames_fails_unless_it_is_cut() {
    let headless = || Trial::right().with("save@app:9 write@lib:33", 100);
    headless().fails("stacks.shop", "no stack starts with save");
    let mut trial = headless();
    trial.samples[2].stack.cut = true;
    trial.passes();
}

#[test]
fn a_missing_c_frame_fails_unless_c_frames_are_not_claimed() {
    let without_each = || Trial::right().with("main@app:1 load@app:5 block@app:6", 100);
    without_each().fails("stacks.shop", "load (app:5) never called block");
    let mut trial = without_each();
    trial.precision.c_frames = false;
    trial.passes();

    let mut trial = Trial::right().with("main@app:2 write@lib:33", 100);
    trial.precision.c_frames = false;
    trial.fails("stacks.shop", "never called write");
}

#[test]
fn a_built_in_function_may_lack_its_file_unless_names_are_exact() {
    let with = |name: &str, exact_names| {
        let stack = format!("main@app:1 load@app:5 {name} block@app:6");
        let mut trial = Trial::right().with(&stack, 100);
        trial.precision.exact_names = exact_names;
        trial
    };
    with("times", false).passes();
    with("times", true).fails("stacks.shop", "load (app:5) never called times");
    with("upto", false).fails("stacks.shop", "load (app:5) never called upto");
}

#[test]
fn one_held_sample_on_another_line_fails() {
    let trial = Trial::right().with(&HELD.replace("app:5", "app:6"), 1);
    trial.fails("held.shop", "expected load (app:5)");
}

#[test]
fn holds_that_no_sample_shows_fail() {
    let mut trial = Trial::right();
    trial.samples[1].stack.frames.pop();
    trial.fails("held.shop", "samples show 0 of the 10 times");
}

#[test]
fn samples_in_the_hook_are_no_evidence() {
    let mut trial = Trial::right().with("main@app:1 wait@HOOK:3", 5000);
    trial.samples[0].count = 20;
    trial.fails("stacks.shop", "20 samples, and 500 are needed");
}

#[test]
fn only_the_interpreters_own_threads_have_to_have_frames() {
    let frameless = |tid| {
        let mut trial = Trial::right().with("", 200);
        trial.samples[2].tid = Some(tid);
        trial
    };
    frameless(8).passes();
    frameless(7).fails("stacks.shop", "200 of 1200 samples have no frames");
}

#[test]
fn a_program_that_gives_too_little_to_judge_gives_an_error() {
    let mut brief = Trial::right();
    brief.samples[0].count = 20;
    brief.samples_due = 30;
    brief.gives_an_error("give it more work");

    let mut restless = Trial::right();
    restless.holds = 2;
    restless.gives_an_error("held still 2 times");
}
