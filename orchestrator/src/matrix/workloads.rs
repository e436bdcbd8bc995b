//! Reads the user's own workloads.

use std::{
    path::{Path, PathBuf},
    str::FromStr,
};

use stackproof_guest::Workload;
use stackproof_profiler::{Runtime, inspect::read_file};

use super::{
    Name,
    validate::{Flaw, flaw},
};

const MAX_BYTES: usize = 1 << 20;

pub fn read(folder: &Path, files: &[PathBuf]) -> Result<Vec<(Runtime, Workload)>, Flaw> {
    let mut workloads: Vec<(Runtime, Workload)> = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let refuse =
            |why: String| flaw(&["workloads"], format!("{}: {why}", file.display())).at_item(index);
        let (runtime, workload) = read_one(&folder.join(file)).map_err(refuse)?;
        let earlier = workloads
            .iter()
            .filter(|(of, _)| *of == runtime)
            .map(|(_, earlier)| earlier.clone());
        let mut taken = Workload::built_in(runtime)
            .into_iter()
            .chain(Workload::support(runtime))
            .chain(earlier);
        if taken.any(|other| other.name == workload.name) {
            return Err(refuse(format!(
                "the name `{}` is taken; rename the file",
                workload.name
            )));
        }
        workloads.push((runtime, workload));
    }
    Ok(workloads)
}

fn read_one(path: &Path) -> Result<(Runtime, Workload), String> {
    let has_extension =
        |runtime: &Runtime| path.extension() == Some(Workload::extension(*runtime).as_ref());
    let runtime = Runtime::INTERPRETED
        .into_iter()
        .find(has_extension)
        .ok_or("a workload's name ends in `.py` or `.rb`")?;
    let name = Name::from_str(&path.file_stem().unwrap_or_default().to_string_lossy())?;
    let bytes = read_file(path)
        .map_err(|error| format!("{error}; the path starts at the matrix's folder"))?;
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20));
    }
    let source = String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text; save it as UTF-8")?;
    Ok((
        runtime,
        Workload {
            name: name.to_string(),
            source,
        },
    ))
}
