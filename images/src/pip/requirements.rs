//! What is asked of pip: requirements that are written out, and a file of more.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::error::{PipError, Result};
use crate::digest;
use crate::io_error::IoContext;
use crate::package::Package;

const INCLUDES: [&str; 4] = ["--requirement", "--constraint", "-r", "-c"];
/// These options say where wheels are to be had.
const SOURCES: [&str; 7] = [
    "--index-url",
    "--extra-index-url",
    "--no-index",
    "--find-links",
    "--trusted-host",
    "-i",
    "-f",
];
const MAX_DEPTH: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirements {
    /// Each is a requirement as pip takes it, such as `jinja2>=3`.
    pub listed: Vec<String>,
    pub file: Option<PathBuf>,
    /// Whether the listed versions are only where to begin: a lock holds any, and the newest are
    /// taken where the newest of everything is.
    pub floats: bool,
}

impl Requirements {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.file.is_none()
    }

    /// The requirements without the versions that float.
    pub(super) fn loosened(&self) -> Self {
        let mut loosened = self.clone();
        for text in loosened.listed.iter_mut().filter(|_| self.floats) {
            text.truncate(text.find("==").unwrap_or(text.len()));
        }
        loosened
    }

    /// The wheel of the first requirement that is listed.
    pub fn first_of<'a>(&self, wheels: &'a [Package]) -> Option<&'a Package> {
        let is_past_name =
            |letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter);
        let name = normal_name(self.listed.first()?.split(is_past_name).next()?);
        wheels.iter().find(|wheel| wheel.name == name)
    }

    /// One line for a lock, which changes only if what is asked for does.
    pub(super) fn summary(&self) -> Result<String> {
        let listed: BTreeSet<_> = self.listed.iter().map(|text| text.trim()).collect();
        let mut parts: Vec<_> = listed.into_iter().map(String::from).collect();
        if self.file.is_some() {
            parts.push(format!("requirements {:.12}", digest::key(self.lines()?)));
        }
        Ok(parts.join("; "))
    }

    /// The folder in which pip runs, and from which a file's relative paths therefore start.
    pub(super) fn folder(&self) -> Option<&Path> {
        let folder = self.file.as_ref()?.parent()?;
        Some(folder).filter(|folder| folder.is_dir())
    }

    pub(super) fn arguments(&self) -> Vec<OsString> {
        let mut arguments = Vec::new();
        if let Some(name) = self.file.as_ref().and_then(|file| file.file_name()) {
            arguments.extend(["--requirement".into(), Path::new(".").join(name).into()]);
        }
        arguments.push("--".into());
        arguments.extend(self.listed.iter().map(OsString::from));
        arguments
    }

    /// Writes a requirements file that admits just these wheels, from the same sources.
    pub(super) fn write_pinned(&self, wheels: &[Package], path: &Path) -> Result<()> {
        let mut lines = self.lines()?;
        lines.retain(|line| SOURCES.iter().any(|option| line.starts_with(option)));
        lines.extend(wheels.iter().map(|wheel| {
            let Package {
                name,
                version,
                sha256,
            } = wheel;
            format!("{name}=={version} --hash=sha256:{sha256}")
        }));
        Ok(fs::write(path, lines.join("\n")).doing("write", path)?)
    }

    /// The lines of the file and of those that it includes, without comments and spacing.
    fn lines(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        if let Some(file) = &self.file {
            read_lines(file, 0, &mut lines)?;
        }
        Ok(lines)
    }
}

pub(super) fn normal_name(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

fn read_lines(file: &Path, depth: usize, lines: &mut Vec<String>) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(PipError::EndlessIncludes(file.to_owned()));
    }
    let bytes = fs::read(file).doing("read the requirements", file)?;
    // As pip does, this follows a byte order mark.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    for line in text.split(['\r', '\n']) {
        let words = line.split_whitespace();
        let words = Vec::from_iter(words.take_while(|word| !word.starts_with('#')));
        let line = words.join(" ");
        let mut included = INCLUDES.iter().flat_map(|option| line.strip_prefix(option));
        match included.next() {
            Some(path) if !path.contains("://") => {
                let path = file.with_file_name(path.trim_start_matches([' ', '=']));
                read_lines(&path, depth + 1, lines)?;
            }
            _ if line.is_empty() => {}
            _ => lines.push(line),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(files: &[(&str, &[u8])]) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        let file = Some(folder.path().join(files[0].0));
        Requirements {
            file,
            ..Requirements::default()
        }
        .summary()
    }

    #[test]
    fn only_a_version_that_floats_is_loosened() {
        let loosened = |floats| {
            let wanted = Requirements {
                listed: vec!["austin-dist==4.0.0".into()],
                floats,
                file: None,
            };
            wanted.loosened().listed
        };
        assert_eq!(loosened(true), ["austin-dist"]);
        assert_eq!(loosened(false), ["austin-dist==4.0.0"]);
    }

    #[test]
    fn a_file_asks_for_the_same_however_it_is_saved_and_for_more_if_what_it_includes_does() {
        let plain = summary(&[("a.txt", b"six\nidna\n")]).unwrap();
        let windows = b"\xef\xbb\xbf# ours\r\nsix  # old\r\n\r\nidna";
        assert_eq!(summary(&[("a.txt", windows)]).unwrap(), plain);
        let wide = b"\xff\xfes\0i\0x\0\n\0i\0d\0n\0a\0";
        assert_eq!(summary(&[("a.txt", wide)]).unwrap(), plain);
        let including = |text| summary(&[("a.txt", b"six\n-r b.txt"), ("b.txt", text)]);
        assert_eq!(including(b"idna").unwrap(), plain);
        assert_ne!(including(b"idna<3").unwrap(), plain);
        assert!(including(b"-r a.txt").is_err());
    }
}
