//! Splits a subject's commands, and checks their placeholders.

use stackproof_guest::{Mode, SubjectCommands};

use crate::{nearest, values::Refusal};

/// Splits a command as a shell would, though none runs it.
pub(super) fn split(key: &'static str, line: &str) -> Result<Vec<String>, Refusal> {
    check_placeholders(key, line)?;
    match shlex::split(line) {
        Some(words) if !words.is_empty() => Ok(words),
        _ => Err(Refusal::of_key(
            key,
            "it is empty, or has a quote that is not closed",
        )),
    }
}

pub(super) fn check_placeholders(key: &'static str, text: &str) -> Result<(), Refusal> {
    let mut braced = text
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    let is_unknown = |name: &&str| {
        !name.is_empty()
            && name.bytes().all(|letter| letter.is_ascii_lowercase())
            && !SubjectCommands::PLACEHOLDERS.contains(name)
    };
    braced.find(is_unknown).map_or(Ok(()), |name| {
        let advice = nearest::advice(name, SubjectCommands::PLACEHOLDERS);
        let message = format!("unknown placeholder `{{{name}}}`; {advice}");
        Err(Refusal::of_key(key, message))
    })
}

/// Refuses commands that cannot work in their mode.
pub(super) fn check_against_mode(commands: &SubjectCommands) -> Result<(), Refusal> {
    let is_launched = commands.mode == Mode::Launch;
    let is_daemon = commands.ready.is_some() || commands.stop.is_some();
    let refuse = |message: &str| Err(Refusal::of_entry(message));
    if commands.mode != Mode::Attach && commands.takes("{pid}") {
        refuse("only a profiler with `mode: attach` is given a `{pid}`")
    } else if commands.takes("{pids}") {
        refuse("only `export` is given `{pids}`; did you mean `pid`?")
    } else if !is_launched && commands.takes("{workload}") {
        refuse("only a profiler with `mode: launch` is given a `{workload}`")
    } else if is_launched && !commands.takes("{workload}") {
        refuse("its `command` has to start `{interpreter} {workload}`, or be left out")
    } else if is_launched
        && !commands.takes("{output}")
        && commands.export.is_none()
        && !commands.has_a_collector()
    {
        refuse(
            "the workload prints too, so give the profiler `{output}` in `command`, `flags` or `env`",
        )
    } else if is_launched && is_daemon {
        refuse("a launched profiler ends with its workload; remove `ready` and `stop`")
    } else if commands.repeats && (commands.mode != Mode::Attach || is_daemon) {
        refuse("`repeat` is for a command that attaches, takes one snapshot and ends")
    } else {
        Ok(())
    }
}
