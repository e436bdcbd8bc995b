//! Writes a tree as a tar stream in which root owns everything.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::path::Path;

use tar::{Builder, Header, HeaderMode};
use walkdir::WalkDir;

/// Everybody must be able to write to these folders, because package managers work there as an
/// unprivileged user. Unpacking has taken that right away.
const SHARED_FOLDERS: [&str; 2] = ["tmp", "var/tmp"];

/// The tree lies under `prefix`, and `programs` beside it. The file is returned rewound.
pub(super) fn pack(
    root: &Path,
    prefix: &Path,
    programs: &[(&str, &[u8])],
    file: File,
) -> io::Result<File> {
    let mut tar = Builder::new(BufWriter::with_capacity(1 << 20, file));
    for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        let name = prefix.join(entry.path().strip_prefix(root).map_err(io::Error::other)?);
        let mut header = Header::new_gnu();
        header.set_metadata_in_mode(&entry.metadata()?, HeaderMode::Complete);
        header.set_uid(0);
        header.set_gid(0);
        if entry.file_type().is_symlink() {
            tar.append_link(&mut header, name, entry.path().read_link()?)?;
        } else if entry.file_type().is_file() {
            tar.append_data(&mut header, name, File::open(entry.path())?)?;
        } else if entry.file_type().is_dir() {
            if SHARED_FOLDERS
                .iter()
                .any(|shared| name == Path::new(shared))
            {
                header.set_mode(0o1777);
            }
            tar.append_data(&mut header, name, io::empty())?;
        }
    }
    for &(name, bytes) in programs {
        let mut header = Header::new_gnu();
        header.set_mode(0o755);
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, bytes)?;
    }
    let mut file = tar.into_inner()?.into_inner()?;
    file.rewind()?;
    Ok(file)
}
