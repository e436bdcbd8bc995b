//! Writes one stack a line: `outer (file:line);inner (file:line) COUNT`.

use stackproof_profiler::Frame;

use super::profile::Profile;

pub(super) fn write(profile: &Profile) -> String {
    // The format has no escapes.
    let name = |frame: &Frame| {
        frame
            .to_string()
            .replace(';', ",")
            .replace(char::is_control, " ")
    };
    let line = |(frames, count): (Vec<&Frame>, u64)| {
        format!(
            "{} {count}\n",
            frames.into_iter().map(name).collect::<Vec<_>>().join(";")
        )
    };
    let mut lines: Vec<_> = profile.stacks().map(line).collect();
    lines.sort_unstable();
    lines.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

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
            write(&Profile::of(1, [(frames, 7)])),
            "a,b (x y.py:3);each 7\n"
        );
    }
}
