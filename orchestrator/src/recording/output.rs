//! The file that `record` writes. An earlier profile stays whole until there is a whole new one.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File, Metadata},
    io::{self, Write},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use stackproof_images::find_tool;

use crate::files;

/// An unwritable file is reported at the start, and not after an hour of sampling.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if path.exists() {
        File::options().append(true).open(path)?;
    }
    if !is_stream(path) {
        let file = files::resolved(path);
        tempfile::tempfile_in(file.parent().unwrap_or(&file))?;
    }
    Ok(())
}

pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return File::options().append(true).open(path)?.write_all(bytes);
    }
    let earlier = fs::metadata(path);
    files::replace(&files::resolved(path), bytes)?;
    match earlier {
        Ok(earlier) => fs::set_permissions(path, earlier.permissions()),
        Err(_) => Ok(()),
    }
}

/// A pipe, a terminal or this process's own output cannot be replaced.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = path == Path::new("/dev/stdout") || path.starts_with("/dev/fd");
    is_descriptor || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

/// Refuses any name of the files that the program is started with, a hard link included.
pub fn check_is_no_input(path: &Path, command: &[OsString], pid: Option<u32>) -> Result<()> {
    let Ok(output) = fs::metadata(path) else {
        return Ok(());
    };
    let mut inputs: Vec<_> = command.iter().map(PathBuf::from).collect();
    if let Some(program) = command.first().and_then(|word| word.to_str()) {
        inputs.extend(find_tool(program));
    }
    if let Some(pid) = pid {
        let process = PathBuf::from(format!("/proc/{pid}"));
        let words = fs::read(process.join("cmdline")).unwrap_or_default();
        let words = words.split(|&byte| byte == 0).map(OsStr::from_bytes);
        inputs.extend(words.map(|word| process.join("cwd").join(word)));
        inputs.push(process.join("exe"));
    }
    let is_output = |input: Metadata| {
        input.is_file() && input.dev() == output.dev() && input.ino() == output.ino()
    };
    ensure!(
        !inputs
            .iter()
            .any(|input| fs::metadata(input).is_ok_and(is_output)),
        "writing {} would replace a file that the program is started with; give another --output",
        path.display()
    );
    Ok(())
}
