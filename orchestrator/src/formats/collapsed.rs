//! One stack a line: `outer (file:line);inner (file:line) COUNT`.

use anyhow::{Context, Result};
use stackproof_profiler::Frame;

use super::{Budget, Profile, Seen};

pub(super) fn write(profile: &Profile) -> String {
    // The format has no escapes.
    let name = |frame: &Frame| {
        frame
            .to_string()
            .replace(';', ",")
            .replace(char::is_control, " ")
    };
    let line = |(frames, count): (&Vec<Frame>, &u64)| {
        format!(
            "{} {count}\n",
            frames.iter().map(name).collect::<Vec<_>>().join(";")
        )
    };
    profile.stacks.iter().map(line).collect()
}

/// A line that starts with `#` is a comment.
pub(super) fn read(text: &str, is_austin: bool) -> Result<Vec<Seen>> {
    let mut budget = Budget::default();
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let stack = |(number, line): (u32, &str)| {
        let (stack, count) = line.rsplit_once(' ').unwrap_or(("", line));
        let count: u32 = count
            .parse()
            .ok()
            .with_context(|| format!("line {number} does not end in a count: {line:.200}"))?;
        // Austin's number is the time since the sample before.
        let mut seen = Seen {
            thread: None,
            frames: Vec::new(),
            count: if is_austin { 1 } else { count.into() },
        };
        for word in stack
            .split(';')
            .skip(if is_austin { 2 } else { 0 })
            .filter(|word| !word.is_empty())
        {
            let is_label = ["thread (", "process "]
                .iter()
                .any(|label| word.starts_with(label))
                && seen.frames.is_empty();
            let parts = if is_austin {
                austin_frame(word)
            } else {
                frame(word)
            };
            let (function, file, line) = parts.filter(|_| !is_label).unwrap_or((word, None, 0));
            if !(is_label && word.starts_with("process ")) {
                seen.frames.push(budget.frame(function, file, line)?);
            }
        }
        Ok(seen)
    };
    lines.map(stack).collect()
}

/// `name (file:line)` as py-spy writes it, or `name - file:line` as rbspy does. The line may be missing.
fn frame(word: &str) -> Option<(&str, Option<&str>, u64)> {
    let (function, place) = match word.split_once(" - ") {
        Some(parts) if !word.ends_with(')') || parts.1 == "(unknown)" => parts,
        // In `block (2 levels) in f (file:1)` the first bracket is part of the name.
        _ => word
            .match_indices(" (")
            .map(|(at, _)| (&word[..at], &word[at + 2..]))
            .find(|(_, rest)| !rest.contains(" levels) in "))
            .and_then(|(function, place)| Some((function, place.strip_suffix(')')?)))?,
    };
    let numbered = place
        .rsplit_once(':')
        .and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let (file, line) = numbered.unwrap_or((place, 0));
    Some((function, Some(file), line))
}

/// `file:name:line`
fn austin_frame(word: &str) -> Option<(&str, Option<&str>, u64)> {
    let mut parts = word.rsplitn(3, ':');
    let (line, function) = (parts.next()?.parse().ok()?, parts.next()?);
    Some((function, parts.next(), line))
}

#[cfg(test)]
mod tests {
    use super::{super::Input, *};

    #[test]
    fn a_name_cannot_start_another_frame_or_line() {
        let frames = vec![
            Frame {
                function: "a;b".into(),
                file: Some("x\ny.py".into()),
                line: 3,
            },
            Frame::named("each"),
        ];
        assert_eq!(
            write(&Profile {
                stacks: [(frames, 7)].into(),
                ..Profile::default()
            }),
            "a,b (x y.py:3);each 7\n"
        );
    }

    fn shown(text: &str, is_austin: bool) -> String {
        let format = if is_austin {
            Input::Austin
        } else {
            Input::Collapsed
        };
        let [seen] = <[_; 1]>::try_from(format.read(text.as_bytes()).unwrap()).unwrap();
        let frames = seen.frames.iter().map(|frame| {
            format!(
                "{}|{}|{}",
                frame.function,
                frame.file.as_deref().unwrap_or("-"),
                frame.line
            )
        });
        format!(
            "{:?} {} {}",
            seen.thread,
            frames.collect::<Vec<_>>().join(" "),
            seen.count
        )
    }

    /// The lines are in the forms that py-spy 0.4.4, rbspy 0.45 and Austin 3.7 print.
    #[test]
    fn reads_each_dialect() {
        assert_eq!(
            shown(
                "thread (268): writer;Writer.drain (threads.py:22) 19",
                false
            ),
            r#"Some("writer") Writer.drain|threads.py|22 19"#
        );
        assert_eq!(
            shown("thread (268);f (a.py) 1\r\n", false),
            "None f|a.py|0 1"
        );
        assert_eq!(
            shown(
                "block (2 levels) in f - a.rb:19;each [c function] - (unknown) 95",
                false
            ),
            "None block (2 levels) in f|a.rb|19 each [c function]|(unknown)|0 95"
        );
        assert_eq!(
            shown(
                "block (2 levels) in f (a.rb:1);block (2 levels) in g 2",
                false
            ),
            "None block (2 levels) in f|a.rb|1 block (2 levels) in g|-|0 2"
        );
        assert_eq!(
            shown(
                "# austin: 3.7.0\n\nP1;T0:1;/a:b.py:<module>:36 302849",
                true
            ),
            "None <module>|/a:b.py|36 1"
        );
        assert_eq!(
            read("Segmentation fault", false).unwrap_err().to_string(),
            "line 1 does not end in a count: Segmentation fault"
        );
    }
}
