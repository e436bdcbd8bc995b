//! Follows symbolic links as a guest would, with the tree as `/`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

/// This is Linux's own limit.
const MAX_LINKS: usize = 40;

/// What becomes of a component that does not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Missing {
    Fails,
    IsKept,
}

/// The result is absolute, and none of its components is a link or `..`.
pub(super) fn resolve(root: &Path, guest_path: &Path, missing: Missing) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::from("/");
    let mut pending = guest_path.to_owned();
    let mut links = 0;
    loop {
        let mut components = pending.components();
        let Some(component) = components.next() else {
            return Ok(resolved);
        };
        let mut rest = components.as_path().to_owned();
        match component {
            Component::RootDir | Component::Prefix(_) => resolved = PathBuf::from("/"),
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            Component::Normal(name) => match fs::read_link(on_host(root, &resolved).join(name)) {
                Ok(_) if links == MAX_LINKS => {
                    return Err(io::Error::other(format!(
                        "{}: too many links",
                        guest_path.display()
                    )));
                }
                Ok(target) => {
                    links += 1;
                    rest = target.join(rest);
                }
                // This is how readlink says that the file exists and is no link.
                Err(error) if error.kind() == ErrorKind::InvalidInput => resolved.push(name),
                Err(error) if error.kind() == ErrorKind::NotFound && missing == Missing::IsKept => {
                    resolved.push(name);
                }
                Err(error) => {
                    let message = format!("{}: {error}", resolved.join(name).display());
                    return Err(io::Error::new(error.kind(), message));
                }
            },
        }
        pending = rest;
    }
}

/// This is safe only for a path that [`resolve`] gave.
pub(super) fn on_host(root: &Path, resolved: &Path) -> PathBuf {
    root.join(resolved.strip_prefix("/").unwrap_or(resolved))
}
