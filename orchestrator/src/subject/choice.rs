//! Chooses the profilers of a run, from the matrix's entries, the adapters and the command line.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_images::find_tool;
use stackproof_profiler::{Arch, inspect};

use super::{
    description::Subject,
    entry::{ADAPTERS, SubjectEntry},
    executable::is_script,
    layers::resolve,
};
use crate::{
    nearest,
    values::{Name, Refusal},
};

/// The name of stackproof's own profiler, wherever profilers are named.
pub const OWN_PROFILER: &str = "stackproof";

/// The entries under `profilers:` in a matrix.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct SubjectEntries(
    #[schemars(with = "BTreeMap<String, SubjectEntry>")] IndexMap<Name, SubjectEntry>,
);

/// The profilers of a run.
#[derive(Debug, Default)]
pub struct Choice {
    /// Whether stackproof's own profiler is among them.
    pub own: bool,
    pub subjects: Vec<Arc<Subject>>,
}

impl SubjectEntries {
    /// Every name that `--profiler` takes.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.0.keys().chain(ADAPTERS.keys());
        names.map(|name| &**name).chain([OWN_PROFILER])
    }

    /// The profilers that run where none is named: stackproof's own, and the entries that do not
    /// say otherwise.
    pub fn default_names(&self) -> impl Iterator<Item = &str> {
        let entries = self.0.iter();
        let entries = entries.filter(|(_, entry)| entry.by_default != Some(false));
        [OWN_PROFILER]
            .into_iter()
            .chain(entries.map(|(name, _)| &**name))
    }

    /// Gives the first entry that cannot be used. `folder` is where the entries' paths start.
    pub fn check(&self, folder: &Path) -> Result<(), (&Name, Refusal)> {
        for (name, entry) in &self.0 {
            if **name == *OWN_PROFILER {
                let message = "stackproof's own profiler has this name; choose another";
                return Err((name, Refusal::of_entry(message)));
            }
            resolve(entry, name, folder).map_err(|refusal| (name, refusal))?;
        }
        Ok(())
    }

    /// Each of `asked` is `NAME` or `NAME=PATH`. With none, the choice is the default one.
    pub fn choose(&self, asked: &[String], folder: &Path) -> Result<Choice, String> {
        let mut asked: Vec<&str> = asked.iter().map(String::as_str).collect();
        if asked.is_empty() {
            asked.extend(self.default_names());
        }
        let mut own = false;
        let mut subjects = IndexMap::new();
        for word in asked {
            let (name, path) = match word.split_once('=') {
                Some((name, path)) => (name, Some(PathBuf::from(path))),
                None => (word, None),
            };
            if name == OWN_PROFILER {
                own = true;
                continue;
            }
            let subject = subjects.entry(name).or_insert(self.resolve(name, folder)?);
            match path {
                Some(path) => add_binary(subject, &path)?,
                None => add_binary_in_path(subject)?,
            }
        }
        Ok(Choice {
            own,
            subjects: subjects.into_values().map(Arc::new).collect(),
        })
    }

    fn resolve(&self, name: &str, folder: &Path) -> Result<Subject, String> {
        if !self.names().any(|known| known == name) {
            let advice = nearest::advice(name, self.names());
            return Err(format!("there is no profiler `{name}`; {advice}"));
        }
        let entry = self.0.get(name).cloned().unwrap_or_default();
        resolve(&entry, name, folder).map_err(|refusal| refusal.message)
    }
}

/// A script serves both architectures.
fn add_binary(subject: &mut Subject, path: &Path) -> Result<(), String> {
    let start = read_start(path)
        .map_err(|error| format!("cannot read the profiler {}: {error}", path.display()))?;
    let architectures = if is_script(&start) {
        Arch::ALL.into()
    } else {
        vec![inspect::arch_of(&start).map_err(|error| format!("{} {error}", path.display()))?]
    };
    let binaries = architectures.into_iter().map(|arch| (arch, path.into()));
    subject.binaries.extend(binaries);
    Ok(())
}

/// Looks for a profiler that the matrix gives no source for. A script that a package manager has
/// put into `PATH` is nothing without its modules, so an adapter's own release is preferred to one.
/// So is its package, since a host's own `perf` is there by chance and is not locked.
fn add_binary_in_path(subject: &mut Subject) -> Result<(), String> {
    let sources = &subject.sources;
    let has_a_source = !subject.binaries.is_empty()
        || !sources.are_a_fallback
        || sources.files.is_some()
        || sources.go.is_some()
        || !sources.packages.is_empty();
    let Some(path) = find_tool(subject.name()).filter(|_| !has_a_source) else {
        return Ok(());
    };
    if subject.uses_archives(Arch::HOST) && read_start(&path).is_ok_and(|start| is_script(&start)) {
        return Ok(());
    }
    add_binary(subject, &path)
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    if !path.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let mut start = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut start)?;
    Ok(start)
}
