//! The cache key of a folder that the cache did not build.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::digest;

/// The key covers each file's change time, which every write moves and no program can set back.
pub(super) fn of_folder(root: &Path) -> String {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    digest::key(entries.map(|entry| stamp(entry).unwrap_or_else(|error| error.to_string())))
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
