//! Reads the release's files, and copies them to where a command may change them.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::Value;
use walkdir::WalkDir;

use crate::sandbox::{Sandbox, in_checkout};

pub fn path(name: &str) -> PathBuf {
    in_checkout("orchestrator/tests/released/0.1.0").join(name)
}

pub fn text(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

pub fn json(name: &str) -> Value {
    serde_json::from_str(&text(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Makes a sandbox that holds a copy of one folder of the fixtures.
pub fn sandbox(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, bytes) in files_below(&path(folder)) {
        let copy = sandbox.path(&name);
        fs::create_dir_all(copy.parent().expect("a file in the sandbox")).expect("a folder");
        fs::write(copy, bytes).expect("a file");
    }
    sandbox
}

/// Gives the content of each file below `folder`, by its relative path.
pub fn files_below(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(folder) {
        let entry = entry.expect("a readable folder");
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(folder).expect("a path below it");
            files.insert(
                name.display().to_string(),
                fs::read(entry.path()).expect("a file"),
            );
        }
    }
    files
}

/// Gives the content of each member of a `cache export` file, by its name.
pub fn files_in_export(path: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut archive = tar::Archive::new(File::open(path).expect("an export"));
    let mut files = BTreeMap::new();
    for member in archive.entries().expect("a tar file") {
        let mut member = member.expect("a member");
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).expect("a whole member");
        files.insert(member.path().expect("a name").display().to_string(), bytes);
    }
    files
}

pub fn yaml(bytes: impl AsRef<[u8]>) -> Value {
    serde_yaml::from_slice(bytes.as_ref()).expect("YAML")
}
