//! Reads the user's own workloads.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use stackproof_guest::{Language, Workload};
use stackproof_profiler::inspect::read_file;

use super::flaw::Flaw;
use crate::{languages, values::Name};

const MAX_BYTES: usize = 1 << 20;

/// Gives the workloads by the name of their language.
pub(super) fn read(
    folder: &Path,
    files: &[PathBuf],
) -> Result<BTreeMap<String, Vec<Workload>>, Flaw> {
    let mut workloads = BTreeMap::<_, Vec<Workload>>::new();
    for (index, file) in files.iter().enumerate() {
        let refuse = |why: String| {
            Flaw::at(&["workloads"], format!("{}: {why}", file.display())).at_item(index)
        };
        let (language, workload) = read_one(&folder.join(file)).map_err(refuse)?;
        let earlier = workloads.entry(language.name.clone()).or_default();
        let is_built_in = language.workloads.contains(&workload.name)
            || language.library.iter().any(|name| file.ends_with(name));
        if is_built_in || earlier.iter().any(|other| other.name == workload.name) {
            return Err(refuse(format!(
                "the name `{}` is taken; rename the file",
                workload.name
            )));
        }
        earlier.push(workload);
    }
    Ok(workloads)
}

fn read_one(path: &Path) -> Result<(&'static Language, Workload), String> {
    let language = language_of(path)?;
    let name: Name = path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .parse()?;
    let bytes = read_file(path)
        .map_err(|error| format!("{error}; the path starts at the matrix's folder"))?;
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20));
    }
    let mut workload = language.workload(&name);
    if let Some(script) = &mut workload.script {
        script.text =
            String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text; save it as UTF-8")?;
    }
    Ok((language, workload))
}

fn language_of(path: &Path) -> Result<&'static Language, String> {
    let mut endings = Vec::new();
    for language in languages::all() {
        let Some(ending) = &language.ending else {
            continue;
        };
        if path.extension() == Some(ending.as_ref()) {
            return Ok(language);
        }
        endings.push(format!("`.{ending}`"));
    }
    Err(format!(
        "a workload's name ends in {}",
        endings.join(" or ")
    ))
}
