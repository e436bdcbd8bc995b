//! Makes an ext4 image of a folder, without mounting anything.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use walkdir::WalkDir;

use super::error::Result;
use crate::io_error::IoContext;
use crate::tool::Job;

const BLOCK: u64 = 4096;
const INODE: u64 = 256;

/// The room that a disk has beyond its files. The image is sparse, so room costs nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    inodes: u64,
    bytes: u64,
}

pub(super) const TO_READ: Room = Room {
    inodes: 256,
    bytes: 16 << 20,
};
pub(super) const TO_INSTALL: Room = Room {
    inodes: 500_000,
    bytes: 16 << 30,
};

pub(super) fn make(root: &Path, image: &Path, room: Room) -> Result<()> {
    let mut inodes = room.inodes;
    let mut bytes = 0;
    for entry in WalkDir::new(root) {
        let length = entry
            .and_then(|entry| entry.metadata())
            .doing("list", root)?
            .len();
        inodes += 1;
        bytes += length.next_multiple_of(BLOCK) + 2 * INODE;
    }
    tracing::info!("making a disk of {} MiB", bytes >> 20);
    let size = (bytes + bytes / 8 + room.bytes).next_multiple_of(1 << 20);
    File::create_new(image)
        .and_then(|file| file.set_len(size))
        .doing("create", image)?;
    let job = Job {
        tool: "mke2fs",
        task: format!("make a disk of {}", root.display()),
        advice: "check the free space, and that every file there can be read",
        deadline: Duration::from_mins(10),
    };
    job.run(|command| {
        command.args([
            "-q",
            "-F",
            "-t",
            "ext4",
            "-m",
            "0",
            "-O",
            "^has_journal,^resize_inode",
        ]);
        command.args([
            format!("-b{BLOCK}"),
            format!("-I{INODE}"),
            format!("-N{inodes}"),
        ]);
        command
            .args(["-E", "root_owner=0:0", "-d"])
            .arg(root)
            .arg(image)
    })?;
    Ok(())
}
