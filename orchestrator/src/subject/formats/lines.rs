//! The text formats, which have one stack a line and a number at its end.

use anyhow::{Context, Result};
use stackproof_profiler::Frame;

use super::budget::Budget;
use crate::judge::Sample;

/// A frame's function, file and line.
type Parts<'a> = (&'a str, Option<&'a str>, u64);

/// Reads `outer (file:line);inner (file:line) COUNT`.
pub(super) fn read_collapsed(text: &str) -> Result<Vec<Sample>> {
    let mut budget = Budget::default();
    let mut samples = Vec::new();
    for (stack, count) in stacks(text)? {
        let mut frames = Vec::new();
        for word in stack.split(';').filter(|word| !word.is_empty()) {
            // py-spy puts labels of the process and the thread before the frames.
            if frames.is_empty() && word.starts_with("process ") {
                continue;
            }
            let is_thread = frames.is_empty() && word.starts_with("thread (");
            let (function, file, line) = match collapsed_frame(word) {
                Some(parts) if !is_thread => parts,
                _ => (word, None, 0),
            };
            frames.push(budget.frame(function, file, line)?);
        }
        samples.push(Sample::of_frames(frames, count.into()));
    }
    Ok(samples)
}

/// Reads `Ppid;Ttid;file:outer:line;file:inner:line TIME`. Each line is one sample, and its number
/// is the time since the sample before.
pub(super) fn read_austin(text: &str) -> Result<Vec<Sample>> {
    let mut budget = Budget::default();
    let mut samples = Vec::new();
    for (stack, _) in stacks(text)? {
        let words = stack.split(';').skip(2).filter(|word| !word.is_empty());
        let frames = words.map(|word| {
            let (function, file, line) = austin_frame(word).unwrap_or((word, None, 0));
            budget.frame(function, file, line)
        });
        samples.push(Sample::of_frames(
            frames.collect::<Result<Vec<Frame>>>()?,
            1,
        ));
    }
    Ok(samples)
}

/// Gives each line's stack and number. A line that starts with `#` is a comment.
fn stacks(text: &str) -> Result<Vec<(&str, u32)>> {
    let mut stacks = Vec::new();
    for (line_number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (stack, number) = line.rsplit_once(' ').unwrap_or(("", line));
        let number = number
            .parse()
            .ok()
            .with_context(|| format!("line {line_number} does not end in a count: {line:.200}"))?;
        stacks.push((stack, number));
    }
    Ok(stacks)
}

/// Reads `name (file:line)` as py-spy writes it, or `name - file:line` as rbspy does. The line may
/// be missing.
fn collapsed_frame(word: &str) -> Option<Parts<'_>> {
    let (function, place) = match word.split_once(" - ") {
        Some((function, place)) if !word.ends_with(')') || place == "(unknown)" => {
            (function, place)
        }
        _ => {
            // In `block (2 levels) in f (file:1)` the first bracket is part of the name.
            let mut brackets = word.match_indices(" (").map(|(at, _)| word.split_at(at));
            let (function, rest) = brackets.find(|(_, rest)| !rest.contains(" levels) in "))?;
            (function, rest.strip_prefix(" (")?.strip_suffix(')')?)
        }
    };
    if let Some((file, line)) = place.rsplit_once(':')
        && let Ok(line) = line.parse()
    {
        return Some((function, Some(file), line));
    }
    Some((function, Some(place), 0))
}

/// Reads `file:name:line`.
fn austin_frame(word: &str) -> Option<Parts<'_>> {
    let mut parts = word.rsplitn(3, ':');
    let line = parts.next()?.parse().ok()?;
    let function = parts.next()?;
    Some((function, parts.next(), line))
}
