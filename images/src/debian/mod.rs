//! The `debian` source: turns package names into checked `.deb` files and source tarballs in the
//! cache, and unpacks them.

mod apt;
mod archive;
mod deb;
mod debug;
mod error;
mod lists;
mod request;
mod services;
mod snapshot;
#[cfg(test)]
mod tests;

pub(crate) use self::archive::Archive;
pub(crate) use self::deb::{contents_key, unpack};
pub use self::error::DebianError;
use self::error::Result;
pub use self::lists::drop_apt_indexes;
pub(crate) use self::request::Selection;
pub use self::request::{Debian, Suite};
use crate::cache::Cache;
use crate::platform::Platform;
use crate::rootfs::Rootfs;

/// Without these packages there is no `/lib` and no `sh`, yet no package has to depend on them.
const DEBIAN_BASE: [&str; 2] = [deb::BASE_FILES, "dash"];

pub(crate) fn rootfs(cache: &Cache, source: &Debian, platform: Platform) -> Result<Rootfs> {
    let Debian {
        suite,
        packages,
        debug_packages,
    } = source;
    let archive = Archive::new(cache, suite, platform)?;
    let wanted = packages.iter().map(String::as_str).chain(DEBIAN_BASE);
    let packages = archive.fetch(Selection::WithDependencies, wanted)?;
    let tree = deb::tree(cache, &packages)?;
    let debug = if debug_packages.is_empty() {
        None
    } else {
        let packages =
            archive.fetch(Selection::Alone, debug_packages.iter().map(String::as_str))?;
        Some(debug::tree(cache, &packages, &tree)?)
    };
    Ok(Rootfs {
        debug,
        packages,
        ..Rootfs::of(tree)
    })
}

/// A tree with only `/usr/bin/busybox`, which needs no libc.
pub(crate) fn static_shell(cache: &Cache, suite: &Suite, platform: Platform) -> Result<Rootfs> {
    let archive = Archive::new(cache, suite, platform)?;
    let packages = archive.fetch(Selection::Alone, ["busybox-static"])?;
    let tree = deb::tree(cache, &packages)?;
    Ok(Rootfs {
        packages,
        ..Rootfs::of(tree)
    })
}
