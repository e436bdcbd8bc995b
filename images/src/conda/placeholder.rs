//! Puts the real prefix where a package has the path that it was built in.

use memchr::{memchr, memmem};
use rattler_conda_types::package::FileMode;

pub(super) fn replace(
    bytes: &[u8],
    placeholder: &str,
    prefix: &str,
    mode: FileMode,
) -> Result<Vec<u8>, &'static str> {
    let placeholder = placeholder.as_bytes();
    let prefix = prefix.as_bytes();
    match mode {
        _ if placeholder.is_empty() || placeholder.contains(&0) => {
            Err("its placeholder is not a path")
        }
        FileMode::Text => Ok(in_text(bytes, placeholder, prefix)),
        FileMode::Binary if placeholder.len() < prefix.len() => Err("its placeholder is too short"),
        FileMode::Binary => Ok(in_c_strings(bytes, placeholder, prefix)),
    }
}

fn in_text(text: &[u8], placeholder: &[u8], prefix: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(text.len());
    let mut done = 0;
    for start in memmem::find_iter(text, placeholder) {
        output.extend_from_slice(&text[done..start]);
        output.extend_from_slice(prefix);
        done = start + placeholder.len();
    }
    output.extend_from_slice(&text[done..]);
    output
}

/// Each string is padded to its old length, so that no offset in the file moves.
fn in_c_strings(bytes: &[u8], placeholder: &[u8], prefix: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(bytes.len());
    while let Some(distance) = memmem::find(&bytes[output.len()..], placeholder) {
        let start = output.len() + distance;
        let end = memchr(0, &bytes[start..]).map_or(bytes.len(), |length| start + length);
        output.extend_from_slice(&bytes[output.len()..start]);
        output.extend(in_text(&bytes[start..end], placeholder, prefix));
        output.resize(end, 0);
    }
    output.extend_from_slice(&bytes[output.len()..]);
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_changes_its_length() {
        let text = replace(
            b"#!/build/bin/ruby -I/build",
            "/build",
            "/opt/conda",
            FileMode::Text,
        );
        assert_eq!(text.unwrap(), b"#!/opt/conda/bin/ruby -I/opt/conda");
    }

    #[test]
    fn a_c_string_is_padded_at_its_end() {
        let bytes = replace(
            b"a\0/build/x:/build/y\0b\0-L/build",
            "/build",
            "/opt",
            FileMode::Binary,
        );
        assert_eq!(bytes.unwrap(), b"a\0/opt/x:/opt/y\0\0\0\0\0b\0-L/opt\0\0");
    }

    #[test]
    fn refuses_a_placeholder_that_cannot_hold_the_prefix() {
        for placeholder in ["", "/b", "\0/build"] {
            assert!(
                replace(b"/b\0/build", placeholder, "/opt", FileMode::Binary).is_err(),
                "{placeholder:?}"
            );
        }
    }
}
