//! The interpreter, libc and architecture that wheels have to fit, as a build's files tell them.

use std::fmt;

use memchr::memmem;

use super::error::{PipError, Result};
use crate::platform::Platform;

/// The oldest glibc for which wheels are made is 2.5, and these three have older names too.
const LEGACY_NAMES: [(u32, &str); 3] = [
    (5, "manylinux1"),
    (12, "manylinux2010"),
    (17, "manylinux2014"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    minor: u32,
    micro: u32,
    /// The letters after the version in a tag: `t` for free threading, `d` for a debug build.
    flags: String,
    /// The minor version of glibc. Any other libc is taken for musl.
    glibc: Option<u32>,
    platform: Platform,
}

impl Target {
    /// `files` are the contents of an interpreter's executable and of the libraries that it loads.
    pub fn of(files: &[&[u8]], platform: Platform) -> Result<Self> {
        // The interpreter holds the endings of the modules that it imports, such as
        // `.cpython-313t-x86_64-linux-gnu.so`. A debug build's own is the longer of its two.
        let endings = files.iter().flat_map(|&file| {
            let tags = texts_after(file, b".cpython-3").filter(|text| text.ends_with(".so"));
            tags.filter_map(move |text| Some((text.split('-').next()?, file)))
        });
        let (tag, interpreter) = endings
            .max_by_key(|(tag, _)| tag.len())
            .ok_or(PipError::UnknownInterpreter)?;
        let minor = leading_number(tag).ok_or(PipError::UnknownInterpreter)?;
        let release = format!("3.{minor}.");
        let micro = texts_after(interpreter, release.as_bytes()).find_map(leading_number);
        let mut banners = files
            .iter()
            .flat_map(|file| texts_after(file, b" release version 2."));
        Ok(Self {
            minor,
            micro: micro.unwrap_or(0),
            flags: tag.trim_start_matches(char::is_numeric).into(),
            glibc: banners.find_map(leading_number),
            platform,
        })
    }

    /// For wheels that hold a program of their own, which runs beside any build.
    pub fn standalone(platform: Platform) -> Self {
        Self {
            minor: 13,
            micro: 0,
            flags: String::new(),
            glibc: Some(41),
            platform,
        }
    }

    pub fn has_glibc(&self) -> bool {
        self.glibc.is_some()
    }

    pub(super) fn version(&self) -> String {
        format!("3.{}.{}", self.minor, self.micro)
    }

    pub(super) fn machine(&self) -> &'static str {
        match self.platform {
            Platform::Amd64 => "x86_64",
            Platform::Arm64 => "aarch64",
        }
    }

    /// A debug build also loads the modules of an ordinary one.
    pub(super) fn abis(&self) -> [String; 2] {
        [self.flags.clone(), self.flags.replace('d', "")]
            .map(|flags| format!("cp3{}{flags}", self.minor))
    }

    /// The tags of all the platforms whose wheels run here, the best first.
    pub(super) fn platforms(&self) -> Vec<String> {
        let mut systems = Vec::new();
        match self.glibc {
            None => systems.extend(["musllinux_1_2", "musllinux_1_1"].map(String::from)),
            Some(newest) => {
                for minor in (LEGACY_NAMES[0].0..=newest.min(99)).rev() {
                    systems.push(format!("manylinux_2_{minor}"));
                    let legacy = LEGACY_NAMES.iter().find(|(of, _)| *of == minor);
                    systems.extend(legacy.map(|(_, name)| (*name).to_owned()));
                }
            }
        }
        let tag = |system| format!("{system}_{}", self.machine());
        systems.into_iter().map(tag).collect()
    }
}

/// This is a part of a lock's requests, so a patch release of the interpreter does not show in it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cp3{}{} {} ", self.minor, self.flags, self.machine())?;
        match self.glibc {
            Some(minor) => write!(f, "glibc 2.{minor}"),
            None => f.write_str("musl"),
        }
    }
}

/// What follows each `start` in a binary, as far as it is one printable word.
fn texts_after<'a>(file: &'a [u8], start: &'a [u8]) -> impl Iterator<Item = &'a str> {
    memmem::find_iter(file, start).filter_map(|at| {
        let mut words = file[at + start.len()..].split(|byte| !byte.is_ascii_graphic());
        str::from_utf8(words.next()?).ok()
    })
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|letter: char| !letter.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const GLIBC: &[u8] = b"\0GNU C Library (Debian GLIBC 2.17-1) stable release version 2.17.\n";

    #[test]
    fn a_free_threaded_debug_build_takes_its_own_wheels_and_those_without_debugging() {
        let interpreter = b"3.13.5\0.cpython-313t-aarch64-linux-gnu.so\0\
            .cpython-313td-aarch64-linux-gnu.so\0.cpython-399.pyc\0";
        let target = Target::of(&[interpreter, GLIBC], Platform::Arm64).unwrap();
        assert_eq!(target.to_string(), "cp313td aarch64 glibc 2.17");
        assert_eq!(target.version(), "3.13.5");
        assert_eq!(target.abis(), ["cp313td", "cp313t"]);
        assert_eq!(
            target.platforms()[..3],
            [
                "manylinux_2_17_aarch64",
                "manylinux2014_aarch64",
                "manylinux_2_16_aarch64"
            ]
        );
    }

    #[test]
    fn a_build_without_glibc_takes_the_wheels_for_musl() {
        let interpreter = b"3.9.2\0.cpython-39-x86_64-linux-gnu.so\0";
        let target = Target::of(&[interpreter], Platform::Amd64).unwrap();
        assert_eq!(
            target.platforms(),
            ["musllinux_1_2_x86_64", "musllinux_1_1_x86_64"]
        );
        assert!(Target::of(&[GLIBC], Platform::Amd64).is_err());
    }
}
