//! Writes the cpio archive that a guest starts from.

use std::io::{self, Write};

use cpio::NewcBuilder;

use super::modules::Module;

const FOLDER: u32 = 0o040_755;
const PROGRAM: u32 = 0o100_755;
const DATA: u32 = 0o100_644;
const CHARACTER_DEVICE: u32 = 0o020_600;

/// Not compressed: under emulation, unpacking would take longer than copying.
pub(super) fn build(init: &[u8], modules: &[Module]) -> io::Result<Vec<u8>> {
    let entry = |name: &str, mode| NewcBuilder::new(name).mode(mode);
    let mut entries = vec![
        (entry("dev", FOLDER), &[][..]),
        // The kernel opens this as init's standard streams, before anything can mount /dev.
        (entry("dev/console", CHARACTER_DEVICE).rdev_major(5).rdev_minor(1), &[]),
        (entry("init", PROGRAM), init),
        (entry("modules", FOLDER), &[]),
    ];
    for module in modules {
        entries.push((entry(&format!("modules/{}", module.file_name), DATA), &module.bytes));
    }
    let mut archive = Vec::new();
    for (inode, (entry, bytes)) in (1..).zip(entries) {
        let mut writer = entry.ino(inode).write(archive, bytes.len().try_into().map_err(io::Error::other)?);
        writer.write_all(bytes)?;
        archive = writer.finish()?;
    }
    cpio::newc::trailer(archive)
}
