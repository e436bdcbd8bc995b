//! Writes a file by rename, so that a reader or a kill finds the old one or the new one, and tells
//! which file a path leads to.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
    time::Duration,
};

const DRAFT: &str = ".stackproof-draft-";
/// Linux follows this many links in one path.
const MAX_LINKS: u32 = 40;

/// The absolute path with no link and no `..`. The file, and folders above it, need not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut reached = PathBuf::new();
    follow(&mut reached, &absolute, &mut 0);
    reached
}

fn follow(reached: &mut PathBuf, path: &Path, links: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = reached.pop(),
            _ => {
                reached.push(component);
                if *links < MAX_LINKS
                    && let Ok(target) = fs::read_link(&*reached)
                {
                    *links += 1;
                    reached.pop();
                    follow(reached, &target, links);
                }
            }
        }
    }
}

pub fn is_same(one: &Path, other: &Path) -> bool {
    resolved(one) == resolved(other)
}

pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(bytes))
}

pub fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    clear_drafts(folder);
    stackproof_images::ending::uninterrupted(|| {
        let draft = tempfile::Builder::new()
            .prefix(DRAFT)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        // Failing to lock is harmless: on a file system without locks, no draft is ever removed.
        let _ = draft.as_file().lock();
        let mut writer = BufWriter::with_capacity(1 << 16, draft.as_file());
        write(&mut writer)?;
        writer.into_inner()?.sync_all()?;
        draft.persist(path)?;
        Ok(())
    })
}

/// Removes the drafts of killed processes, which nobody has locked. A new and empty draft stays,
/// because its writer may be about to lock it.
fn clear_drafts(folder: &Path) {
    let is_abandoned = |path: &Path| {
        let file = File::open(path)?;
        let stat = file.metadata()?;
        let is_fresh = stat.len() == 0
            && stat.modified()?.elapsed().unwrap_or_default() < Duration::from_mins(1);
        io::Result::Ok(!is_fresh && file.try_lock().is_ok())
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(DRAFT.as_bytes())
            && is_abandoned(&entry.path()).unwrap_or(false)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
