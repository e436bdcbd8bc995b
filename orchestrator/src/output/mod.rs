//! What a person sees on the terminal or in a CI log.

mod columns;
mod explain;
mod grid;
mod progress;

use std::io::{self, Write};

pub use columns::side_by_side;
pub use explain::{changes, explain};
pub use grid::closing;
pub use progress::{Phase, Progress};

/// Prints a line. A reader that went away must not stop a run or change its exit code.
pub fn say(text: impl AsRef<str>) {
    let _ = writeln!(io::stdout(), "{}", text.as_ref());
}

/// Prints a line that is no part of a command's result.
pub fn warn(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}

/// Text from a guest or a file, made unable to move the cursor or to retitle the terminal.
pub fn printable(text: &str) -> String {
    let harmless = |c: &char| !c.is_control() || matches!(c, '\n' | '\t');
    console::strip_ansi_codes(text)
        .chars()
        .filter(harmless)
        .collect()
}

/// As one word for a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.escape_debug().to_string(), Into::into)
}

/// `1 cell`, `4 cells`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_characters_do_not_reach_the_terminal() {
        assert_eq!(
            super::printable("\x1b[2Jpanic\r\n\x07\u{9d}\tnaïve"),
            "panic\n\tnaïve"
        );
    }
}
