//! Starts a whole-system profiler before the guest has its root filesystem.
//!
//! The host can then save the guest, and restore it with any other disk. The daemon keeps the
//! initramfs as its root, and reaches a workload's files through `/proc`, as it would a container's.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result};
use stackproof_guest::Job;

use super::{
    collector::Collector,
    commands::{Commands, Daemon},
};
use crate::{network, vm};

pub struct EarlyDaemon {
    pub name: String,
    pub(super) daemon: Daemon,
    pub(super) collector: Option<Collector>,
    /// No path leads to this once the root has changed.
    pub(super) log: File,
}

impl EarlyDaemon {
    /// Starts the job's one subject, whose file is read from `program`.
    pub fn start(job: &Job, mut program: impl Read) -> Result<Self> {
        let subject = job.subjects.first().context("the job has no daemon")?;
        let path = Path::new(
            subject
                .program
                .first()
                .context("the daemon has no program")?,
        );
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        io::copy(&mut program, &mut File::create(path)?)?;
        fs::set_permissions(path, Permissions::from_mode(0o755))?;
        vm::mount_for_daemons();
        network::raise_loopback()?;

        let mut commands = Commands::new(job, subject);
        let daemon = commands.start_daemon();
        Ok(Self {
            name: subject.name.clone(),
            daemon,
            log: File::open(commands.placeholders.file("log"))?,
            collector: commands.collector,
        })
    }

    pub fn is_ready(&self) -> bool {
        self.daemon.process.is_ok()
    }
}
