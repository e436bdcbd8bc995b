//! Judges another profiler's output against the workloads' truth, and against nothing else.

use std::collections::BTreeMap;

use stackproof_guest::{Calls, Evidence, Outcome, Output, Sampled, Truth};
use stackproof_profiler::{Frame, Runtime, Stack, Value};

use super::{View, churn::MAX_STRAY_PERCENT, dialect::Dialect, view::Graded};
use crate::{
    formats::Seen,
    matrix::{Lack, Profiler},
    output::printable,
    verdict::Check,
};

/// Fewer than our own profiler needs: this one samples for a set time, at a tenth of the rate.
const SAMPLES_PER_THREAD: u64 = 10;
const SAMPLES_PER_CHURN: u64 = 100;

/// `proven` are the facts that have a truth in this cell.
pub fn judge(
    runtime: Runtime,
    profiler: &Profiler,
    evidence: &Evidence,
    proven: &BTreeMap<String, Value>,
) -> (Vec<Check>, View) {
    let (dialect, mut checks, mut view) =
        (Dialect { runtime, profiler }, Vec::new(), View::default());
    let mut record = |name: String, outcome: Result<String, String>| {
        let ok = outcome.is_ok();
        let (Ok(detail) | Err(detail)) = outcome;
        checks.push(Check::new(name, ok, printable(&detail)));
    };
    let is_ours = |output: &&Output| output.profiler == profiler.external.name;
    for run in &evidence.runs {
        let Outcome::Sampled(Sampled {
            truth,
            outputs,
            offsets,
            ..
        }) = &run.outcome
        else {
            continue;
        };
        offsets.iter().filter(is_ours).for_each(|output| {
            record(
                "offsets".into(),
                read(output, |bytes| judge_offsets(bytes, proven)),
            )
        });
        let seen = outputs.iter().filter(is_ours).map(|output| {
            read(output, |bytes| {
                profiler
                    .format
                    .read(bytes)
                    .map_err(|error| format!("its output cannot be read: {error:#}"))
            })
        });
        let seen = seen.collect::<Result<Vec<_>, _>>().map(|all| {
            let with_frames = all
                .into_iter()
                .flatten()
                .filter(|seen| !seen.frames.is_empty());
            with_frames
                .map(|seen| Seen {
                    frames: dialect.plain(&seen.frames),
                    ..seen
                })
                .collect::<Vec<_>>()
        });
        let graded = grade(dialect, truth, seen.as_deref().unwrap_or_default());
        view.add(&run.workload, truth, &graded);
        let stacks = seen
            .as_ref()
            .map_err(String::clone)
            .and_then(|_| match &truth.calls {
                Some(calls) => churned(calls, &graded),
                None => parked(dialect, truth, &graded),
            });
        let has_names = truth.calls.is_none()
            && truth.threads.len() > truth.pids().len()
            && !dialect.lacks(Lack::ThreadNames);
        if let (Ok(seen), Ok(_), true) = (&seen, &stacks, has_names) {
            record(
                format!("names.{}", run.workload),
                names(truth, seen, &graded),
            );
        }
        record(format!("stacks.{}", run.workload), stacks);
    }
    (checks, view)
}

/// A failure comes with what the profiler printed.
fn read<T>(output: &Output, parse: impl FnOnce(&[u8]) -> Result<T, String>) -> Result<T, String> {
    let parsed = match &output.failure {
        Some(failure) => Err(failure.clone()),
        None if output.bytes.0.trim_ascii().is_empty() => Err("its output is empty".into()),
        None => parse(&output.bytes.0),
    };
    parsed.map_err(|why| {
        if output.log.is_empty() {
            why
        } else {
            format!("{why}\nit printed:\n{}", output.log)
        }
    })
}

fn grade(dialect: Dialect<'_>, truth: &Truth, seen: &[Seen]) -> Vec<Graded> {
    let traced = truth
        .calls
        .iter()
        .flat_map(|calls| &calls.paths)
        .map(|path| &path.frames);
    let is_churn = truth.calls.is_some();
    let expected: Vec<_> = if is_churn {
        traced.collect::<Vec<_>>()
    } else {
        truth.threads.iter().map(|thread| &thread.frames).collect()
    };
    let expected: Vec<_> = expected
        .into_iter()
        .map(|frames| dialect.plain(frames))
        .collect();
    let grade = |Seen { frames, count, .. }: &Seen| {
        let right = expected
            .iter()
            .position(|expected| dialect.agrees(expected, frames, is_churn));
        let shared = |index: &usize| {
            expected[*index]
                .iter()
                .zip(frames)
                .filter(|(a, b)| a.function == b.function)
                .count()
        };
        let thread = right
            .or_else(|| (0..expected.len()).max_by_key(shared))
            .filter(|_| !is_churn);
        Graded {
            thread,
            frames: frames.clone(),
            count: *count,
            exact: right.is_some(),
        }
    };
    seen.iter().map(grade).collect()
}

fn sum<'a>(graded: impl IntoIterator<Item = &'a Graded>) -> u64 {
    graded.into_iter().map(|graded| graded.count).sum()
}

fn listing(frames: &[Frame]) -> String {
    crate::golden::fold(&frames.iter().map(Frame::to_string).collect::<Vec<_>>()).join("; ")
}

fn parked(dialect: Dialect<'_>, truth: &Truth, graded: &[Graded]) -> Result<String, String> {
    let (total, wrong) = (sum(graded), graded.iter().filter(|graded| !graded.exact));
    if let Some(Graded { thread, frames, .. }) = wrong.clone().max_by_key(|graded| graded.count) {
        let expected = thread
            .map(|index| dialect.plain(&truth.threads[index].frames))
            .unwrap_or_default();
        return Err(format!(
            "{} of {total} samples differ\nexpected {}\nseen     {}",
            sum(wrong),
            listing(&expected),
            listing(frames)
        ));
    }
    for thread in &truth.threads {
        // Threads that are parked alike cannot be told apart.
        let is_alike = |graded: &&Graded| {
            graded
                .thread
                .is_some_and(|index| truth.threads[index].frames == thread.frames)
        };
        // Under a global lock, chance decides how a few seconds are shared.
        if sum(graded.iter().filter(is_alike)) == 0 {
            return Err(format!(
                "thread {} is in none of {total} samples",
                thread.name
            ));
        }
    }
    let needed = SAMPLES_PER_THREAD * truth.threads.len() as u64;
    if total < needed {
        return Err(format!("{total} samples, and {needed} are needed"));
    }
    Ok(format!(
        "{total} of {total} samples equal the interpreter's own backtrace"
    ))
}

fn names(truth: &Truth, seen: &[Seen], graded: &[Graded]) -> Result<String, String> {
    for (seen, thread) in seen
        .iter()
        .zip(graded)
        .filter_map(|(seen, graded)| Some((seen, &truth.threads[graded.thread?])))
    {
        let mut alike = truth
            .threads
            .iter()
            .filter(|other| other.frames == thread.frames);
        match &seen.thread {
            None => return Err(format!("thread names are lost: {} has none", thread.name)),
            Some(name) if !alike.any(|other| other.name == *name) => {
                return Err(format!("thread {} is called {name}", thread.name));
            }
            Some(_) => {}
        }
    }
    Ok("each thread has its own name".into())
}

fn churned(calls: &Calls, graded: &[Graded]) -> Result<String, String> {
    let (total, stray) = (sum(graded), graded.iter().filter(|graded| !graded.exact));
    let wrong = sum(stray.clone());
    let is_seen = |leaf: &&String| {
        *leaf == Stack::GC
            || graded.iter().any(|graded| {
                graded.exact && graded.frames.iter().any(|frame| frame.function == **leaf)
            })
    };
    if let Some(worst) = stray
        .max_by_key(|graded| graded.count)
        .filter(|_| 100 * wrong > MAX_STRAY_PERCENT * total)
    {
        Err(format!(
            "{wrong} of {total} samples are on no path that the tracer saw, such as\n{}",
            listing(&worst.frames)
        ))
    } else if total < SAMPLES_PER_CHURN {
        Err(format!(
            "{total} samples, and {SAMPLES_PER_CHURN} are needed"
        ))
    } else if let Some(leaf) = calls.leaves.iter().find(|leaf| !is_seen(leaf)) {
        Err(format!("no sample shows {leaf}"))
    } else {
        Ok(format!(
            "{} of {total} samples are on a path that the interpreter's tracer saw",
            total - wrong
        ))
    }
}

/// `{NAME: VALUE}`, or what `inspect --json` prints.
fn judge_offsets(bytes: &[u8], proven: &BTreeMap<String, Value>) -> Result<String, String> {
    let document: serde_json::Value = serde_json::from_slice(bytes)
        .map_err(|error| format!("its offsets are not JSON: {error}"))?;
    let claims = document
        .get("facts")
        .unwrap_or(&document)
        .as_object()
        .ok_or("its offsets are not a map of names")?;
    let (judged, unknown): (Vec<_>, Vec<_>) = claims
        .iter()
        .partition(|(name, _)| proven.contains_key(*name));
    let claims = judged
        .iter()
        .map(|(name, claim)| (name, claim.get("value").unwrap_or(claim), &proven[*name]));
    let disputes = claims.filter(|(_, claim, truth)| **claim != serde_json::json!(truth));
    let disputes: Vec<_> = disputes
        .map(|(name, claim, truth)| {
            format!("{name} is {claim} by the profiler, and {truth} by truth")
        })
        .collect();
    let unknown: String = unknown
        .iter()
        .map(|(name, _)| format!("; {name} has no truth here"))
        .collect();
    match judged.len() {
        0 => Err(format!("none of its offsets could be judged{unknown}")),
        count if disputes.is_empty() => Ok(format!(
            "truth agrees with {count} of its offsets, and disputes none{unknown}"
        )),
        _ => Err(disputes.join("\n")),
    }
}
