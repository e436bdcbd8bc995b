//! Makes a guest of one of conda-forge's sysroots, which hold the glibc of an enterprise distro.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::error::Result;
use super::install;
use crate::cache::{Cache, remove_folder};
use crate::io_error::IoContext;
use crate::package::Package;
use crate::platform::Platform;
use crate::tree::{Tree, place};

/// Adds the sysroot's libraries to a tree that has only busybox.
pub(super) fn install(
    cache: &Cache,
    sysroot: &Package,
    glibc: &str,
    platform: Platform,
    root: &Path,
) -> Result<()> {
    let unpacked = root.join("sysroot");
    fs::create_dir(&unpacked).doing("create", &unpacked)?;
    install::one(cache, sysroot, &unpacked)?;
    lay_out(&Tree::at(&unpacked), glibc, platform, root).doing("install glibc in", root)?;
    Ok(remove_folder(&unpacked)?)
}

fn lay_out(unpacked: &Tree, glibc: &str, platform: Platform, root: &Path) -> io::Result<()> {
    let machine = match platform {
        Platform::Amd64 => "x86_64",
        Platform::Arm64 => "aarch64",
    };
    let libraries = format!("{machine}-conda-linux-gnu/sysroot/lib64");
    fs::rename(unpacked.host_path(libraries.as_ref())?, root.join("lib64"))?;
    let links = [
        ("lib", "lib64"),
        ("usr/lib64", "../lib64"),
        ("bin", "usr/bin"),
        ("usr/bin/sh", "busybox"),
        ("usr/bin/env", "busybox"),
    ];
    for (link, target) in links {
        symlink(target, place(root, link.as_ref())?)?;
    }
    let os_release = place(root, "etc/os-release".as_ref())?;
    fs::create_dir_all(os_release.with_file_name(""))?;
    let text = format!("ID=stackproof-glibc\nVERSION_ID={glibc}\nPRETTY_NAME=\"glibc {glibc}\"\n");
    fs::write(os_release, text)
}
