//! Reads the YAML files that people edit, with errors that give the file, the line and the fix.

mod lenient;
mod limits;
mod locate;
mod step;
mod tree;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::{Deserialize, de::DeserializeOwned};
pub use step::Step;
pub use tree::Node;

use crate::nearest;

/// The format version of the matrix and of goldens.
pub const VERSION: u32 = 1;
const MAX_BYTES: u64 = 4 << 20;
/// The parser's time grows with the square of the nesting of brackets.
const MAX_NESTING: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{}:{line}: {message}", path.display())]
    Invalid {
        path: PathBuf,
        line: usize,
        message: String,
    },
}

impl Error {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Unreadable { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}

#[derive(Debug)]
pub struct Document {
    path: PathBuf,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let unreadable = |cause| Error::Unreadable {
            path: path.to_owned(),
            cause,
        };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(unreadable(io::Error::other(format!(
                "it is larger than {} MiB",
                MAX_BYTES >> 20
            ))));
        }
        let text = std::str::from_utf8(&bytes).map_err(|error| Error::Invalid {
            path: path.to_owned(),
            line: 1 + bytes
                .iter()
                .take(error.valid_up_to())
                .filter(|&&byte| byte == b'\n')
                .count(),
            message: "this is not UTF-8 text; save the file as UTF-8".to_owned(),
        })?;
        Ok(Self::new(path, text))
    }

    pub fn new(path: &Path, text: &str) -> Self {
        // Text that was pasted from a web page has no-break spaces, which YAML takes for letters.
        let text = text.trim_start_matches('\u{feff}').replace('\u{a0}', " ");
        Self {
            path: path.to_owned(),
            text,
        }
    }

    /// Parses a file that stackproof wrote.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.check_limits_and_version()?;
        serde_yaml::from_str(&self.text).map_err(|error| self.explain(&error))
    }

    /// Parses a file that people type. Keys at the top that start with `x-` or `.` only hold
    /// anchors.
    pub fn parse_leniently<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.check_limits_and_version()?;
        let mut tree = Node::read(&self.text).map_err(|error| self.explain(&error))?;
        if let Node::Map(entries) = &mut tree {
            entries.retain(|entry| !entry.key.starts_with("x-") && !entry.key.starts_with('.'));
        }
        T::deserialize(&tree).map_err(|lenient::Mismatch { place, message }| {
            let keys = place.iter().filter_map(|step| {
                if let Step::Key(key) = step {
                    Some(key.as_str())
                } else {
                    None
                }
            });
            let keys = keys
                .filter(|key| *key != "<<")
                .collect::<Vec<_>>()
                .join(".");
            let message = with_nearest_word(&message).unwrap_or(message);
            self.error_at(
                &place,
                if keys.is_empty() {
                    message
                } else {
                    format!("{keys}: {message}")
                },
            )
        })
    }

    fn check_limits_and_version(&self) -> Result<(), Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "a map of keys that starts with `version: 1`")]
        struct Header {
            version: Option<u32>,
        }

        self.refuse_deep_nesting()?;
        limits::check(&self.text).map_err(|error| self.explain(&error))?;
        // The version comes first, because a newer format has keys that this one refuses.
        let header: Header =
            serde_yaml::from_str(&self.text).map_err(|error| self.explain(&error))?;
        let at_version = |message| Err(self.error_at(&[Step::key("version")], message));
        match header.version {
            Some(VERSION) | None => Ok(()),
            Some(newer) if newer > VERSION => at_version(format!(
                "format version {newer} is newer than this stackproof, which reads {VERSION}; \
                 update stackproof"
            )),
            Some(other) => at_version(format!(
                "there is no format version {other}; write `version: {VERSION}`"
            )),
        }
    }

    /// Makes an error for a file that parsed, at the key or item that `place` leads to.
    pub fn error_at(&self, place: &[Step], message: String) -> Error {
        self.invalid(locate::line(&self.text, place).unwrap_or(1), message)
    }

    fn invalid(&self, line: usize, message: String) -> Error {
        Error::Invalid {
            path: self.path.clone(),
            line,
            message,
        }
    }

    fn refuse_deep_nesting(&self) -> Result<(), Error> {
        let mut depth = 0_usize;
        for (index, line) in self.text.lines().enumerate() {
            for byte in line.bytes() {
                match byte {
                    b'[' | b'{' => depth += 1,
                    b']' | b'}' => depth = depth.saturating_sub(1),
                    _ => {}
                }
                if depth > MAX_NESTING {
                    return Err(self.invalid(
                        index + 1,
                        format!("more than {MAX_NESTING} brackets are open"),
                    ));
                }
            }
        }
        Ok(())
    }

    fn explain(&self, error: &serde_yaml::Error) -> Error {
        let (line, column) = error
            .location()
            .map_or((1, 1), |place| (place.line(), place.column()));
        let message =
            error
                .to_string()
                .replacen(&format!(" at line {line} column {column}"), "", 1);
        let source = self.text.lines().nth(line - 1).unwrap_or_default();
        let indent = &source[..source.len() - source.trim_start().len()];
        let message = if indent.contains('\t') {
            "YAML does not allow a tab here; indent with spaces".to_owned()
        } else if source.starts_with("```") {
            "this is a Markdown fence, not YAML; remove it".to_owned()
        } else if let Some((start, _)) = message.split_once(", expected u32") {
            format!("{start}, expected a whole number without quotes")
        } else if let Some((start, _)) = message.split_once(", expected a sequence") {
            format!("{start}, expected a list such as `[a, b]`")
        } else {
            with_nearest_word(&message).unwrap_or(message)
        };
        self.invalid(line, message)
    }
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`", which has no structured form.
fn with_nearest_word(message: &str) -> Option<String> {
    let (place, rest, kind) = [("unknown field `", "key"), ("unknown variant `", "value")]
        .into_iter()
        .find_map(|(phrase, kind)| {
            message
                .split_once(phrase)
                .map(|(place, rest)| (place, rest, kind))
        })?;
    let (word, expected) = rest.rsplit_once("`, expected ")?;
    let advice = nearest::advice(word, expected.split('`').skip(1).step_by(2));
    Some(format!("{place}unknown {kind} `{word}`; {advice}"))
}
