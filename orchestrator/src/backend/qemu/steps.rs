//! Runs a build's `run:` steps in a VM. No other guest has a network, or a disk that it can write.

use std::{
    io::{self, Write},
    path::Path,
    time::Duration,
};

use anyhow::{Result, bail};
use stackproof_guest::steps::StepsJob;
use stackproof_images::{
    Cache,
    engine::block_on,
    kernel_for_steps,
    steps::{StepRunner, Steps},
};
use stackproof_profiler::Arch;

use super::{
    accelerator::{AcceleratorChoice, BootFiles},
    command, lent_settings,
    process::supervise,
};
use crate::backend::{agents, session::FailedStep};

/// dnf holds the metadata of a whole distro in memory. The unit is MiB.
const MEMORY: u32 = 2048;
const BOOT_DEADLINE: Duration = Duration::from_mins(5);
const STEP_DEADLINE: Duration = Duration::from_hours(1);
const QUOTED_LINES: usize = 12;

#[derive(Clone, Copy, Debug)]
pub struct StepsVm {
    pub arch: Arch,
    pub accelerator: AcceleratorChoice,
}

impl StepRunner for StepsVm {
    fn run(
        &self,
        cache: &Cache,
        steps: &Steps<'_>,
        tar: &mut (dyn Write + Send),
    ) -> Result<(), String> {
        tracing::info!("running the `run:` steps in a VM for {}", self.arch);
        let mut run = || {
            let kernel = kernel_for_steps(cache, steps.platform)?;
            let files = BootFiles {
                kernel: &kernel.file_to_boot(),
                initramfs: &kernel.initramfs(cache, agents::binary(self.arch)?)?,
            };
            let env = steps.env.iter().cloned();
            let job = StepsJob {
                commands: steps.commands.into(),
                env: env.chain(lent_settings::proxy_variables()).collect(),
                certificates: lent_settings::certificates(),
            };
            let boot = |disk: &Path| block_on(self.boot(cache, files, disk, &job, tar));
            steps.tree.with_writable_disk(cache, boot)?
        };
        run().map_err(|error: anyhow::Error| format!("{error:#}"))
    }
}

impl StepsVm {
    async fn boot(
        self,
        cache: &Cache,
        files: BootFiles<'_>,
        disk: &Path,
        job: &StepsJob,
        tar: &mut (dyn Write + Send),
    ) -> Result<()> {
        let (accelerator, _) = self
            .accelerator
            .settle(self.arch, files, cache.root())
            .await?;
        let mut qemu = command::boot(
            self.arch,
            accelerator,
            files.kernel,
            files.initramfs,
            MEMORY,
        );
        command::attach_port(&mut qemu, "stdio");
        command::attach_writable_disk(&mut qemu, disk);
        command::attach_network(&mut qemu);
        let ended = supervise(qemu, io::sink(), async move |session| {
            session.ready(BOOT_DEADLINE).await?;
            session.run_steps(job, STEP_DEADLINE, tar).await
        });
        let Some(FailedStep {
            command,
            status,
            output,
        }) = ended.await?
        else {
            return Ok(());
        };
        let lines = Vec::from_iter(output.lines());
        let end = &lines[lines.len().saturating_sub(QUOTED_LINES)..];
        bail!(
            "a `run:` step ended with status {status}: {}\nthe end of the output:\n  {}",
            command.lines().next().unwrap_or_default(),
            end.join("\n  ")
        )
    }
}
