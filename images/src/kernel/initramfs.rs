//! Writes the cpio archive that a guest starts from.

use std::io::{self, Write};

use cpio::NewcBuilder;

use super::modules::Module;

const FOLDER: u32 = 0o040_755;
const PROGRAM: u32 = 0o100_755;
const DATA: u32 = 0o100_644;
const CHARACTER_DEVICE: u32 = 0o020_600;

/// The archive is not compressed: under emulation, unpacking would take longer than copying.
pub(super) fn build(init: &[u8], modules: &[Module]) -> io::Result<Vec<u8>> {
    let entry = |name: &str, mode| NewcBuilder::new(name).mode(mode);
    let mut entries = vec![
        (entry("dev", FOLDER), &[][..]),
        // The kernel opens this as init's standard streams, before anything can mount /dev.
        (
            entry("dev/console", CHARACTER_DEVICE)
                .rdev_major(5)
                .rdev_minor(1),
            &[],
        ),
        (entry("init", PROGRAM), init),
        (entry("modules", FOLDER), &[]),
    ];
    for module in modules {
        entries.push((
            entry(&format!("modules/{}", module.file_name), DATA),
            &module.bytes,
        ));
    }
    let mut archive = Vec::new();
    for (inode, (entry, bytes)) in (1..).zip(entries) {
        let mut writer = entry
            .ino(inode)
            .write(archive, bytes.len().try_into().map_err(io::Error::other)?);
        writer.write_all(bytes)?;
        archive = writer.finish()?;
    }
    cpio::newc::trailer(archive)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Name, mode, device and contents of each entry, read as Linux's buffer-format.rst describes.
    fn entries(mut archive: &[u8]) -> Vec<(&str, usize, [usize; 2], &[u8])> {
        let mut entries = Vec::new();
        while let Some(fields) = archive.strip_prefix(b"070701") {
            let field = |n: usize| {
                usize::from_str_radix(str::from_utf8(&fields[n * 8..][..8]).unwrap(), 16).unwrap()
            };
            let name = str::from_utf8(&archive[110..][..field(11) - 1]).unwrap();
            let data = &archive[(110 + field(11)).next_multiple_of(4)..];
            entries.push((name, field(1), [field(9), field(10)], &data[..field(6)]));
            archive = &data[field(6).next_multiple_of(4)..];
        }
        entries
    }

    #[test]
    fn holds_the_console_init_and_modules_each_after_its_folder() {
        let modules = [Module {
            file_name: "00-virtio.ko".into(),
            bytes: b"odd".into(),
        }];
        let archive = build(b"agent", &modules).unwrap();
        let mut entries = entries(&archive);
        assert_eq!(entries.pop().unwrap().0, "TRAILER!!!");
        let expected: [(_, _, _, &[u8]); _] = [
            ("dev", 0x41ed, [0, 0], b""),
            ("dev/console", 0x2180, [5, 1], b""),
            ("init", 0x81ed, [0, 0], b"agent"),
            ("modules", 0x41ed, [0, 0], b""),
            ("modules/00-virtio.ko", 0x81a4, [0, 0], b"odd"),
        ];
        assert_eq!(entries, expected);
    }
}
