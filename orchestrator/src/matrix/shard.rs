//! Splits cells between machines, by a hash of what their root filesystem is made of.

use std::{fmt, path::Path, str::FromStr};

use serde::{Deserialize, Serialize};
use stackproof_images::{Debian, Source, Suite};
use stackproof_profiler::Arch;

use super::cell::Cell;

const MAX_SHARDS: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// The shards are numbered from 1.
    pub index: u32,
    pub count: u32,
}

impl Shard {
    /// A hash decides, so that a cell stays where it is when others come and go.
    pub fn has(self, cell: &Cell) -> bool {
        let hash = stackproof_guest::hash(cell.source_key.as_bytes());
        hash % u64::from(self.count) + 1 == u64::from(self.index)
    }
}

/// The text that is hashed. Any change to it moves cells between shards, so it is spelt out here
/// and not derived from the types. A new field may show only where it is set.
pub(super) fn source_key(arch: Arch, source: Option<&Source>) -> String {
    format!("{arch} {}", optional(source.map(source_text)))
}

fn source_text(source: &Source) -> String {
    match source {
        Source::Debian(debian) => format!("Debian({})", debian_text(debian)),
        Source::Conda { base, specs } => {
            format!(
                "Conda {{ base: {}, specs: {} }}",
                debian_text(base),
                list(specs)
            )
        }
        Source::CondaOnGlibc {
            suite,
            glibc,
            specs,
        } => format!(
            "CondaOnGlibc {{ suite: {}, glibc: {}, specs: {} }}",
            suite_text(suite),
            quoted(glibc),
            list(specs)
        ),
        Source::Recipe { suite, name } => {
            format!(
                "Recipe {{ suite: {}, name: {} }}",
                suite_text(suite),
                quoted(name)
            )
        }
        Source::Image(name) => format!("Image({})", quoted(name)),
        Source::EngineImage(name) => format!("EngineImage({})", quoted(name)),
        Source::ImageFile(file) => format!("ImageFile({})", path(file)),
        Source::Run { base, steps } => {
            format!(
                "Run {{ base: {}, steps: {} }}",
                source_text(base),
                list(steps)
            )
        }
        Source::Archive { base, location, at } => format!(
            "Archive {{ base: {}, name: {}, at: {} }}",
            source_text(base),
            quoted(location.name()),
            optional(at.as_deref().map(path))
        ),
        Source::Path { base, folder, at } => format!(
            "Path {{ base: {}, folder: {}, at: {} }}",
            optional(base.as_deref().map(source_text)),
            path(folder),
            optional(at.as_deref().map(path))
        ),
    }
}

fn debian_text(
    Debian {
        suite,
        packages,
        debug_packages,
    }: &Debian,
) -> String {
    format!(
        "Debian {{ suite: {}, packages: {}, debug_packages: {} }}",
        suite_text(suite),
        list(packages),
        list(debug_packages)
    )
}

fn suite_text(
    Suite {
        name,
        mirror,
        keyring,
    }: &Suite,
) -> String {
    format!(
        "Suite {{ name: {}, mirror: {}, keyring: {} }}",
        quoted(name),
        optional(mirror.as_deref().map(quoted)),
        optional(keyring.as_deref().map(path))
    )
}

fn optional(text: Option<String>) -> String {
    text.map_or("None".into(), |text| format!("Some({text})"))
}

fn list(words: &[String]) -> String {
    let words: Vec<_> = words.iter().map(|word| quoted(word)).collect();
    format!("[{}]", words.join(", "))
}

fn path(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '\'' => letter.to_string(),
        _ => letter.escape_debug().to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((index, count)) = text.split_once('/')
            && let (Ok(index), Ok(count)) = (index.parse(), count.parse())
            && (1..=count).contains(&index)
            && count <= MAX_SHARDS
        {
            return Ok(Self { index, count });
        }
        Err(format!(
            "expected I/N, from 1/N to N/N, with N up to {MAX_SHARDS}"
        ))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_keeps_its_released_spelling() {
        let image = Source::Run {
            base: Source::Image("alpine:3".into()).into(),
            steps: vec!["echo 'a' \"é\"\n".into()],
        };
        let source = Source::Path {
            base: Some(image.into()),
            folder: "Ann's".into(),
            at: None,
        };
        assert_eq!(
            source_key(Arch::X86_64, Some(&source)),
            concat!(
                r#"x86_64 Some(Path { base: Some(Run { base: Image("alpine:3"), "#,
                r#"steps: ["echo 'a' \"é\"\n"] }), folder: "Ann's", at: None })"#
            )
        );
    }
}
