//! Makes text fit to show: safe for a terminal, quoted for a shell, or counted.

/// Makes text from a guest or a file unable to move the cursor or to retitle the terminal,
/// and drops the two characters beside those that XML forbids.
pub fn printable(text: &str) -> String {
    let harmless = |c: &char| match c {
        '\n' | '\t' => true,
        '\u{fffe}' | '\u{ffff}' => false,
        _ => !c.is_control(),
    };
    console::strip_ansi_codes(text)
        .chars()
        .filter(harmless)
        .collect()
}

/// Quotes text as one word for a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.escape_debug().to_string(), Into::into)
}

/// Gives a number with its noun, as in `1 cell` and `4 cells`.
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
