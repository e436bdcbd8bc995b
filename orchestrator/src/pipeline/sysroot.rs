//! Copies the files that a process had mapped, with the links by which a debugger looks for them.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use stackproof_guest::BRIDGE;
use stackproof_images::Tree;
use walkdir::WalkDir;

/// The guest names the `mapped` files, so each is looked up in `tree` and goes where it lies there.
pub(super) fn write(
    sysroot: &Path,
    tree: &Tree,
    mapped: &BTreeSet<PathBuf>,
    bridge: &[u8],
) -> Result<()> {
    let mut present = BTreeSet::new();
    for path in mapped {
        if path == Path::new(BRIDGE) {
            fs::write(make_room(sysroot, path)?, bridge)?;
        } else if let Ok(path) = tree.canonical(path)
            && let Ok(source) = tree.host_path(&path)
            && source.is_file()
        {
            let copied = fs::copy(source, make_room(sysroot, &path)?);
            copied.with_context(|| format!("cannot copy {}", path.display()))?;
            present.extend(path.ancestors().map(PathBuf::from));
        }
    }
    let mut links = links_of(tree);
    // One link may lead to the folder of another, as `/lib64` does to that of the loader's.
    while let Some(index) = links
        .iter()
        .position(|(_, target)| present.contains(target))
    {
        let (link, target) = links.swap_remove(index);
        let to_root = "../".repeat(link.components().count() - 2);
        let relative = Path::new(&to_root)
            .join(".")
            .join(target.strip_prefix("/")?);
        symlink(relative, make_room(sysroot, &link)?)?;
        present.extend(link.ancestors().skip(1).map(PathBuf::from));
    }
    Ok(())
}

/// Each link in a tree, and what it leads to in the end. Both are the guest's paths.
fn links_of(tree: &Tree) -> Vec<(PathBuf, PathBuf)> {
    let entries = WalkDir::new(tree.root()).min_depth(1).into_iter().flatten();
    let links = entries
        .filter(|entry| entry.path_is_symlink())
        .filter_map(|entry| {
            let link = Path::new("/").join(entry.path().strip_prefix(tree.root()).ok()?);
            let target = tree.canonical(&link).ok()?;
            Some((link, target))
        });
    links.collect()
}

/// Gives where a guest's file goes, once its folder is there.
fn make_room(sysroot: &Path, guest_path: &Path) -> Result<PathBuf> {
    let path = sysroot.join(guest_path.strip_prefix("/")?);
    fs::create_dir_all(path.parent().unwrap_or(sysroot))?;
    Ok(path)
}
