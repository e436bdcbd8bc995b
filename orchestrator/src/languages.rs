//! The table of languages: the built-in rows, and those of the folder that
//! `STACKPROOF_LANGUAGES` names, which lets a new language be tried without compiling.

use std::{env, fs, path::Path, sync::OnceLock};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use stackproof_guest::Language;

const TABLE: &str = "languages.yaml";
const VARIABLE: &str = "STACKPROOF_LANGUAGES";

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../guest-tests/workloads");
static LANGUAGES: OnceLock<Vec<Language>> = OnceLock::new();

/// A language, where a file gives its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedLanguage(pub &'static Language);

/// Adds the languages of the folder in the environment. This comes before any use of the table.
pub fn load_from_environment() -> Result<()> {
    let Some(folder) = env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) else {
        return Ok(());
    };
    let folder = Path::new(&folder);
    let added = read_table(|file| Ok(fs::read_to_string(folder.join(file))?))
        .with_context(|| format!("{VARIABLE} is {}", folder.display()))?;
    let mut languages = built_in();
    for language in added {
        let is_new = languages.iter().all(|known| known.name != language.name);
        ensure!(
            is_new,
            "{VARIABLE}: `{}` is built in; give the row another name",
            language.name
        );
        languages.push(language);
    }
    LANGUAGES.get_or_init(|| languages);
    Ok(())
}

pub fn all() -> &'static [Language] {
    LANGUAGES.get_or_init(built_in)
}

pub fn named(name: &str) -> Option<&'static Language> {
    all().iter().find(|language| language.name == name)
}

/// The language that the name of a package, an image or a command speaks of. Where it speaks of
/// none, this is the table's first.
pub fn guess(name: &str) -> &'static Language {
    let is_meant = |language: &&Language| {
        language
            .known_as
            .as_ref()
            .is_some_and(|word| name.contains(word))
    };
    // A name may speak of several. The second row then comes before the first, which is also the
    // default, and both come before the rest, as `python-nodejs` is an image of Python's.
    let (first_two, rest) = all().split_at(2);
    let mut rows = first_two.iter().rev().chain(rest);
    rows.find(is_meant).unwrap_or(&all()[0])
}

fn built_in() -> Vec<Language> {
    let read = |file: &str| {
        let text = BUILT_IN
            .get_file(file)
            .and_then(|file| file.contents_utf8());
        text.map(String::from).context("it is not embedded")
    };
    read_table(read).expect("the built-in languages are constants")
}

/// `read` gives a file's text by its path from the table's folder.
fn read_table(read: impl Fn(&str) -> Result<String>) -> Result<Vec<Language>> {
    let read = |file: &str| read(file).with_context(|| format!("cannot read {file}"));
    let rows: IndexMap<String, Language> = serde_yaml::from_str(&read(TABLE)?).context(TABLE)?;
    let mut languages = Vec::new();
    for (name, mut language) in rows {
        for file in language.file_names() {
            let text = read(&format!("{name}/{file}"))?;
            language.files.insert(file, text);
        }
        languages.push(Language { name, ..language });
    }
    Ok(languages)
}

impl<'de> Deserialize<'de> for NamedLanguage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static NAMES: OnceLock<Vec<&str>> = OnceLock::new();
        let names = || {
            all()
                .iter()
                .map(|language| language.name.as_str())
                .collect()
        };
        let name = String::deserialize(deserializer)?;
        match named(&name) {
            Some(language) => Ok(Self(language)),
            None => Err(de::Error::unknown_variant(&name, NAMES.get_or_init(names))),
        }
    }
}

impl Serialize for NamedLanguage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.name)
    }
}
