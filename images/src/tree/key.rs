//! The cache keys of a folder that the cache did not build.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::digest;
use crate::io_error::{IoContext, IoError};

/// The key covers each file's change time, which every write moves and no program can set back.
pub(super) fn of_folder(root: &Path) -> String {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    digest::key(entries.map(|entry| stamp(entry).unwrap_or_else(|error| error.to_string())))
}

/// The key covers each file's name, mode and content, and nothing that `touch` or a checkout moves.
pub(super) fn of_contents(root: &Path) -> Result<String, IoError> {
    let mut parts = Vec::new();
    for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
        let entry = entry.doing("list", root)?;
        let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let mode = entry.metadata().doing("read", entry.path())?.mode();
        let name = name.as_os_str().as_bytes().to_vec();
        parts.extend([name, mode.to_le_bytes().into(), content_of(&entry)?]);
    }
    Ok(digest::key(parts))
}

/// A file's digest, or a link's target.
pub(super) fn content_of(entry: &DirEntry) -> Result<Vec<u8>, IoError> {
    let path = entry.path();
    Ok(if entry.file_type().is_file() {
        digest::of_file(path)?.into()
    } else if entry.file_type().is_symlink() {
        let target = path.read_link().doing("read", path)?;
        target.as_os_str().as_bytes().to_vec()
    } else {
        Vec::new()
    })
}

/// Existing caches hold keys that were made from exactly this text.
fn stamp(entry: walkdir::Result<DirEntry>) -> walkdir::Result<String> {
    let entry = entry?;
    let file = entry.metadata()?;
    Ok(format!(
        "(\"{}\", {}, {}, {}, {})",
        escaped(entry.path()),
        file.ino(),
        file.len(),
        file.ctime(),
        file.ctime_nsec()
    ))
}

fn escaped(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                '\'' => text.push(letter),
                _ => text.extend(letter.escape_debug()),
            }
        }
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    text
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;

    use super::*;

    #[test]
    fn a_path_is_escaped_as_in_existing_keys() {
        let path = Path::new(OsStr::from_bytes(b"/a b'\"\\\n\xc3\xa9\xff"));
        assert_eq!(escaped(path), r#"/a b'\"\\\né\xFF"#);
    }
}
