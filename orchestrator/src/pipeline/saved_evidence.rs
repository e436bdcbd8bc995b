//! Keeps what a VM said, under a key of all that made it, so that `--reuse` can judge it again.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::Result;
use chrono::{DateTime, SubsecRound, Utc};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::json;
use sha2::{Digest, Sha256};
use stackproof_guest::{Evidence, Job};
use stackproof_images::Cache;

use crate::backend::qemu::Machine;

const KIND: &str = "evidence";
const FILE: &str = "evidence.json.gz";
const CONSOLE: &str = "console.log";

#[derive(Clone, Debug)]
pub(super) struct SavedEvidence {
    key: String,
}

impl SavedEvidence {
    /// The job holds the workloads and our profiler's plan. The disk has the root filesystem with the
    /// other profilers in it, and the initramfs has the agent. The cache names each by its content.
    pub fn of(machine: &Machine, qemu: Option<&str>, job: &Job) -> Option<Self> {
        // These guests do more than give evidence.
        if machine.fault.is_some() || job.dumps_cores || job.terminal.is_some() {
            return None;
        }
        let files = [&machine.kernel, &machine.initramfs, &machine.disk];
        let files = files.map(|path| path.to_string_lossy());
        let inputs = json!([files, machine.memory, machine.accelerator, qemu?, job]);
        let key = hex::encode(Sha256::digest(inputs.to_string()));
        Some(Self { key })
    }

    /// Gives the evidence with its time, and copies the guest's log to `console`.
    pub fn load(&self, cache: &Cache, console: &Path) -> Option<(DateTime<Utc>, Evidence)> {
        let folder = cache.existing(KIND, &self.key)?;
        let text = std::io::read_to_string(GzDecoder::new(File::open(folder.join(FILE)).ok()?));
        let saved = serde_json::from_str(&text.ok()?).ok()?;
        fs::copy(folder.join(CONSOLE), console).ok()?;
        Some(saved)
    }

    pub fn replace(&self, cache: &Cache, evidence: &Evidence, console: &Path) -> Result<()> {
        cache.discard(KIND, &self.key)?;
        cache.entry(KIND, &self.key, |folder| {
            let gzip = GzEncoder::new(File::create(folder.join(FILE))?, Compression::fast());
            let mut writer = BufWriter::new(gzip);
            serde_json::to_writer(&mut writer, &(Utc::now().trunc_subsecs(0), evidence))?;
            writer.flush()?;
            writer.get_mut().try_finish()?;
            fs::copy(console, folder.join(CONSOLE))?;
            anyhow::Ok(())
        })?;
        Ok(())
    }

    pub fn discard(&self, cache: &Cache) {
        if let Err(error) = cache.discard(KIND, &self.key) {
            tracing::warn!("{error}");
        }
    }
}
