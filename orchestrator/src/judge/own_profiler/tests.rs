//! Sound evidence passes, and each way of spoiling it fails the check that should notice.

use stackproof_guest::{Evidence, GuestIdentity, Tally, Thread, WayProfile, WaySamples};
use stackproof_profiler::{Arch, Frame, Stack, sampler::Place};

use super::*;
use crate::judge::{ExpectedGuest, judge_identity};

const MODULES: &str = "interpreter.modules";
const DTV: &str = "libc.dtv.pointer";

fn frames() -> Vec<Frame> {
    let at = |function: &str, file: &str, line| Frame {
        function: function.into(),
        file: Some(file.into()),
        line,
    };
    vec![
        at("<module>", "/stackproof/chain.src", 9),
        at("park", "/stackproof/stackproof.src", 25),
    ]
}

fn tally(count: u32) -> Tally {
    let stack = Stack {
        frames: frames(),
        ..Stack::default()
    };
    Tally {
        count,
        pid: 7,
        tid: 7,
        identity: Some(0x1000),
        place: Place::EvalLoop,
        stack,
    }
}

fn sound_run() -> Sampled {
    let probes = [(MODULES.into(), 0x2000)].into();
    let thread = Thread {
        name: "MainThread".into(),
        pid: 7,
        tid: Some(7),
        identity: 0x1000,
        frames: frames(),
        under_jit: false,
        probes,
    };
    let samples = WaySamples {
        tallies: vec![tally(50)],
        turn: None,
        probes: [(MODULES.into(), Some(0x2000))].into(),
    };
    let profile = |way: &str| WayProfile {
        way: way.into(),
        outcome: Ok(samples.clone()),
        snapshots: Vec::new(),
    };
    Sampled {
        truth: Truth {
            threads: vec![thread],
            ..Truth::default()
        },
        profiles: vec![profile("static-tls"), profile("pthread-key")],
        ..Sampled::default()
    }
}

fn judge_with(workloads: &[&str], spoil: impl FnOnce(&mut Evidence)) -> Proof {
    let language = Language {
        ending: Some("src".into()),
        sampling: [("chain".into(), stackproof_guest::Sampling::EveryWay)].into(),
        ..Language::default()
    };
    let workloads: Vec<_> = workloads
        .iter()
        .map(|name| language.workload(name))
        .collect();
    let ways = vec![vec!["tls", TPBASE], vec!["key", DTV, TPBASE, "unneeded"]];
    let expected = ExpectedGuest {
        arch: Arch::Aarch64,
        kernel_release: Some("6.12".into()),
        os_release: Some("ID=debian".into()),
        module_hash: 0xabc,
    };
    let guest = GuestIdentity {
        machine: "aarch64".into(),
        kernel_release: "6.12".into(),
        os_release: Some("ID=debian".into()),
        module_hash: Some(0xabc),
        versions: Vec::new(),
    };
    let mut evidence = Evidence {
        recordings: Vec::new(),
        guest,
        runs: vec![WorkloadRun {
            workload: "chain".into(),
            outcome: Outcome::Sampled(sound_run().into()),
        }],
    };
    spoil(&mut evidence);
    let mut proof = Proof::default();
    proof.record(judge_identity(&expected, &evidence.guest));
    let claims = Claims {
        rules: own_rules(&language, Thresholds::UNTIL_ENOUGH),
        ways,
        probes: vec![MODULES],
    };
    // The second way also rests on a fact whose wrong value nothing catches.
    let needed_facts = ["tls", "key", DTV, "frame", MODULES].map(String::from);
    claims.judge(&workloads, &evidence.runs, &needed_facts, &mut proof);
    proof
}

fn sampled(evidence: &mut Evidence) -> &mut Sampled {
    let Outcome::Sampled(run) = &mut evidence.runs[0].outcome else {
        unreachable!()
    };
    run
}

fn judge_run(spoil: impl FnOnce(&mut Sampled)) -> Proof {
    judge_with(&["chain"], |evidence| spoil(sampled(evidence)))
}

fn judge_way(way: usize, spoil: impl FnOnce(&mut WaySamples)) -> Proof {
    judge_run(|run| spoil(run.profiles[way].outcome.as_mut().unwrap()))
}

/// Exactly these checks fail, and the last of them says `words`.
#[track_caller]
fn assert_fails(proof: &Proof, names: &[&str], words: &str) {
    let failed: Vec<_> = proof.checks.iter().filter(|check| !check.ok).collect();
    assert_eq!(
        failed.iter().map(|check| &check.name).collect::<Vec<_>>(),
        names
    );
    let detail = &failed.last().unwrap().detail;
    assert!(detail.contains(words), "{detail}");
    assert!(!proof.confirmed.contains_key("frame"));
}

fn passes(proof: &Proof) -> bool {
    proof.checks.iter().all(|check| check.ok)
}

#[test]
fn sound_evidence_proves_every_way_fact_and_stack() {
    let proof = judge_run(|_| {});
    let names: Vec<_> = proof
        .checks
        .iter()
        .filter(|check| check.ok)
        .map(|check| check.name.as_str())
        .collect();
    let probe = format!("probe.{MODULES}");
    assert_eq!(
        names,
        [
            "guest.identity",
            "way.static-tls",
            "way.pthread-key",
            &probe,
            "stacks.chain"
        ]
    );
    assert_eq!(proof.ways, ["static-tls", "pthread-key"]);
    let by_probe =
        ["tls", "key", DTV, TPBASE, MODULES].map(|fact| (fact.to_owned(), Confirmation::Probe));
    assert_eq!(
        proof.confirmed,
        by_probe
            .into_iter()
            .chain([("frame".into(), Confirmation::Stacks)])
            .collect()
    );
    assert_eq!(
        proof.stacks["chain"]["MainThread"],
        ["<module> (chain.src:9)", "park (stackproof.src)"]
    );
}

#[test]
fn another_guest_than_was_asked_for_fails() {
    let fails = |spoil: fn(&mut GuestIdentity), words| {
        assert_fails(
            &judge_with(&["chain"], |evidence| spoil(&mut evidence.guest)),
            &["guest.identity"],
            words,
        );
    };
    fails(
        |guest| guest.machine = "x86_64".into(),
        "is x86_64, expected aarch64",
    );
    fails(
        |guest| guest.kernel_release = "6.1".into(),
        "is 6.1, expected 6.12",
    );
    fails(|guest| guest.os_release = None, "os-release is absent");
    fails(
        |guest| guest.module_hash = Some(0xabd),
        "is 0000000000000abd, expected 0000000000000abc",
    );
}

#[test]
fn one_wrong_sample_fails_and_shows_where_it_differs() {
    let fails = |spoil: fn(&mut Stack), words| {
        let mut wrong = tally(1);
        spoil(&mut wrong.stack);
        let proof = judge_way(1, |samples| samples.tallies.push(wrong));
        assert_fails(&proof, &["stacks.chain"], words);
        assert!(proof.stacks.is_empty());
    };
    fails(
        |stack| stack.frames[1].line = 26,
        "by pthread-key, thread MainThread: 1 of 51 samples differ, at frame 2 from the outermost\n  \
         expected park (/stackproof/stackproof.src:25)\n  seen     park (/stackproof/stackproof.src:26)",
    );
    fails(|stack| stack.frames.truncate(1), "seen     no more frames");
    fails(
        |stack| stack.frames.push(Frame::named("extra")),
        "expected no more frames",
    );
    fails(|stack| stack.cut = true, "seen     [cut]");
    fails(|stack| stack.gc = true, "seen     [gc]");
}

#[test]
fn too_few_samples_fail() {
    let failing = ["way.static-tls", "stacks.chain"];
    assert_fails(
        &judge_way(0, |samples| samples.tallies.clear()),
        &failing,
        ": 0 samples",
    );
    assert_fails(
        &judge_way(0, |samples| samples.tallies[0].count = 49),
        &failing,
        ": 49 samples",
    );
}

#[test]
fn samples_without_a_thread_state_fail_above_five_percent() {
    let with_lost = |lost| {
        let stateless = Tally {
            identity: None,
            stack: Stack::default(),
            ..tally(lost)
        };
        judge_way(0, |samples| samples.tallies = vec![tally(95), stateless])
    };
    assert!(passes(&with_lost(5)));
    assert_fails(
        &with_lost(6),
        &["way.static-tls", "stacks.chain"],
        "6 of 101 samples have no frames",
    );
}

#[test]
fn threads_that_did_not_park_are_ignored() {
    let timer = Tally {
        tid: 8,
        identity: None,
        stack: Stack::default(),
        ..tally(500)
    };
    assert!(passes(&judge_way(0, |samples| samples.tallies.push(timer))));
}

#[test]
fn a_parked_thread_without_samples_fails() {
    let proof = judge_run(|run| {
        run.truth.threads.push(Thread {
            name: "idle".into(),
            tid: Some(8),
            identity: 8,
            ..run.truth.threads[0].clone()
        })
    });
    assert_fails(
        &proof,
        &["way.static-tls", "way.pthread-key", "stacks.chain"],
        "thread idle: 0 samples",
    );
}

#[test]
fn a_way_that_works_does_not_hide_one_that_is_broken() {
    let proof = judge_way(1, |samples| samples.tallies[0].identity = Some(0x1008));
    assert_fails(
        &proof,
        &["way.pthread-key"],
        "says 0x1000, the way led to 0x1008",
    );
    assert_eq!(proof.ways, ["static-tls"]);
    assert!(proof.confirmed.contains_key("tls") && !proof.confirmed.contains_key("key"));
}

#[test]
fn only_a_dynamic_descriptor_confirms_the_dtv() {
    let bound_as = |name: &str| judge_run(|run| run.profiles[1].way = name.into());
    assert!(bound_as("tlsdesc-dynamic").confirmed.contains_key(DTV));
    assert!(!bound_as("tlsdesc-static").confirmed.contains_key(DTV));
}

#[test]
fn a_way_that_was_left_out_fails() {
    let proof = judge_run(|run| run.profiles.truncate(1));
    assert_fails(&proof, &["stacks.chain"], "1 ways were tried, not 2");
}

#[test]
fn a_way_that_no_selected_workload_tries_is_not_confirmed() {
    let proof = judge_with(&["threads"], |evidence| {
        evidence.runs[0].workload = "threads".into();
        sampled(evidence).profiles.truncate(1);
    });
    assert!(passes(&proof) && !proof.confirmed.contains_key("key"));
    assert_eq!(proof.ways, ["static-tls"]);
}

#[test]
fn a_refusal_by_the_verifier_fails_with_its_log() {
    let proof = judge_run(|run| run.profiles[1].outcome = Err("R1 unbounded memory access".into()));
    assert_fails(
        &proof,
        &["way.pthread-key", "stacks.chain"],
        "R1 unbounded memory access",
    );
}

#[test]
fn a_probe_fails_unless_it_finds_what_the_interpreter_reports() {
    let probe = format!("probe.{MODULES}");
    let finding = |found| {
        judge_way(0, |samples| {
            samples.probes = [(MODULES.into(), found)].into()
        })
    };
    assert_fails(
        &finding(Some(0x2008)),
        &[&probe],
        "says 0x2000, the probe found 0x2008",
    );
    assert_fails(&finding(None), &[&probe], "unmapped");
    assert_fails(
        &judge_way(0, |samples| samples.probes.clear()),
        &[&probe],
        "not probed",
    );
    assert_fails(
        &judge_run(|run| run.truth.threads[0].probes.clear()),
        &[&probe],
        "reports no value",
    );
}

#[test]
fn nothing_to_compare_is_no_pass() {
    assert_fails(&judge_with(&[], |_| {}), &["stacks"], "no workload ran");
    let unsupported = judge_with(&["chain"], |evidence| {
        evidence.runs[0].outcome = Outcome::Unsupported("no JIT".into())
    });
    assert_fails(&unsupported, &["stacks"], "no workload ran: no JIT");
    assert_fails(
        &judge_with(&["chain", "threads"], |_| {}),
        &["stacks.threads"],
        "did not run",
    );
    assert_fails(
        &judge_run(|run| run.truth.threads.clear()),
        &["stacks.chain"],
        "no thread parked",
    );
    let empty = judge_run(|run| {
        run.truth.threads[0].frames.clear();
        run.profiles[0].outcome.as_mut().unwrap().tallies[0]
            .stack
            .frames
            .clear();
    });
    assert_fails(&empty, &["stacks.chain"], "the backtrace is empty");
}

#[test]
fn a_crash_fails_with_its_output_made_safe() {
    let proof = judge_with(&["chain"], |evidence| {
        evidence.runs[0].outcome = Outcome::Failed("NameError\x1b[2J".into())
    });
    assert_fails(&proof, &["stacks.chain"], "NameError");
    assert!(
        proof
            .checks
            .iter()
            .all(|check| !check.detail.contains('\x1b'))
    );
}

#[test]
fn a_stack_beyond_the_limit_has_to_be_cut_to_its_innermost_1024_frames() {
    let deep = |seen: usize, cut| {
        judge_run(|run| {
            let frames: Vec<_> = (0..1030)
                .map(|depth| Frame::named(depth.to_string()))
                .collect();
            for profile in &mut run.profiles {
                let stack = Stack {
                    frames: frames[1030 - seen..].to_vec(),
                    cut,
                    gc: false,
                };
                profile.outcome.as_mut().unwrap().tallies[0].stack = stack;
            }
            run.truth.threads[0].frames = frames;
        })
    };
    assert_eq!(
        deep(1024, true).stacks["chain"]["MainThread"][..2],
        ["[cut]", "6"]
    );
    assert_fails(&deep(1024, false), &["stacks.chain"], "expected [cut]");
    assert_fails(&deep(1000, true), &["stacks.chain"], "expected 6");
}
