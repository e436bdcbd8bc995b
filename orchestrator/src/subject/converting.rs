//! Runs a subject's `convert` command on the host, over each of its outputs.

use std::{fs::File, io::Write, process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use stackproof_guest::Evidence;
use stackproof_profiler::inspect::read_file;
use tempfile::NamedTempFile;
use tokio::{process::Command, time::timeout};

use super::{
    description::{Converter, Subject},
    formats::gunzip,
};

const DEADLINE: Duration = Duration::from_mins(2);

/// Replaces each of the subject's profiles in `evidence` by what its command makes of it.
pub async fn convert(subject: &Subject, evidence: &mut Evidence) -> Result<()> {
    let Some(converter) = &subject.converter else {
        return Ok(());
    };
    for output in evidence.profiles_mut() {
        if output.profiler != subject.name() || output.failure.is_some() {
            continue;
        }
        let profiles = [&mut output.bytes].into_iter().chain(&mut output.repeats);
        for profile in profiles.filter(|profile| !profile.0.is_empty()) {
            // The agent compresses what an `export` step or a whole-system profiler wrote.
            let plain = if subject.commands.is_output_compressed() {
                gunzip(&profile.0)?.into_owned()
            } else {
                profile.0.clone()
            };
            profile.0 = converter
                .run(&plain)
                .await
                .context("its `convert` command")?;
        }
    }
    Ok(())
}

impl Converter {
    async fn run(&self, profile: &[u8]) -> Result<Vec<u8>> {
        let mut input = NamedTempFile::new()?;
        input.write_all(profile)?;
        let converted = NamedTempFile::new()?;
        let path = input.path().to_string_lossy();
        let mut words = self
            .words
            .iter()
            .map(|word| word.replace("{output}", &path));
        let program = words.next().unwrap_or_default();
        let child = Command::new(&program)
            .args(words)
            .current_dir(&self.working_folder)
            .stdin(File::open(input.path())?)
            .stdout(converted.reopen()?)
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot start {program} on the host"))?;
        let ended = timeout(DEADLINE, child.wait_with_output()).await;
        let ended = ended.with_context(|| format!("it did not end in {DEADLINE:?}"))??;
        let printed = String::from_utf8_lossy(&ended.stderr);
        ensure!(
            ended.status.success(),
            "it ended with {}, and printed:\n{:.4000}",
            ended.status,
            printed.trim_end()
        );
        Ok(read_file(converted.path())?)
    }
}
