//! Chooses between KVM and emulation. On some hosts `/dev/kvm` opens and guests then die.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::Path,
    time::{Duration, SystemTime},
};

use stackproof_profiler::Arch;
use tokio::{
    process::Command,
    sync::{Mutex, OnceCell},
    time::timeout,
};

use super::{
    command::{self, Accelerator},
    process::supervise,
    trials::Trials,
};

const DEVICE: &str = "/dev/kvm";
const VERSION_DEADLINE: Duration = Duration::from_secs(30);

/// What `--accel` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum AcceleratorChoice {
    /// KVM where a guest answers under it, and else emulation
    #[default]
    Auto,
    /// KVM, or an error
    Kvm,
    /// Emulation
    Tcg,
}

/// The files with which a guest boots as far as its agent.
#[derive(Clone, Copy, Debug)]
pub struct BootFiles<'a> {
    pub kernel: &'a Path,
    pub initramfs: &'a Path,
}

impl AcceleratorChoice {
    /// Gives a guest's accelerator, with the reason if that is not KVM.
    pub async fn settle(
        self,
        arch: Arch,
        files: BootFiles<'_>,
        cache: &Path,
    ) -> anyhow::Result<(Accelerator, Option<String>)> {
        match self.obstacle_to_kvm(arch, files, cache).await {
            None => Ok((Accelerator::Kvm, None)),
            Some(why) if self == Self::Kvm => anyhow::bail!(
                "--accel kvm cannot be met: {why}. With `--accel auto` the guest is emulated"
            ),
            obstacle => Ok((Accelerator::Tcg, obstacle)),
        }
    }

    /// Tells why a guest is not to run under KVM, or gives `None` if it is. Only `auto` makes a
    /// trial, whose outcome a file in `cache` keeps.
    async fn obstacle_to_kvm(
        self,
        arch: Arch,
        files: BootFiles<'_>,
        cache: &Path,
    ) -> Option<String> {
        match self {
            Self::Tcg => Some("--accel tcg asks for that".into()),
            _ if arch != Arch::HOST => Some(format!("this host is not {arch}")),
            Self::Kvm => why_kvm_is_closed(),
            Self::Auto => match why_kvm_is_closed() {
                None => failure_of_trial(files, cache).await,
                closed => closed,
            },
        }
    }
}

/// Tells why this user cannot open KVM's device, and what to do about it.
pub fn why_kvm_is_closed() -> Option<String> {
    let error = File::options().read(true).write(true).open(DEVICE).err()?;
    Some(match error.kind() {
        ErrorKind::NotFound => format!(
            "there is no {DEVICE}; turn virtualisation on in the firmware, or in the VM that \
             this runs in"
        ),
        ErrorKind::PermissionDenied => format!(
            "this user may not open {DEVICE}; join the group that owns it, usually `kvm`, and \
             log in again"
        ),
        _ => format!("{DEVICE} does not open: {error}"),
    })
}

/// Tells why the last trial of KVM failed, if there was one since the host booted.
pub async fn last_failure_of_kvm(cache: &Path) -> Option<String> {
    Trials::read(cache, describe_host().await).failure()
}

/// A process makes one trial at most, so that all the cells of a run agree.
async fn failure_of_trial(files: BootFiles<'_>, cache: &Path) -> Option<String> {
    static OUTCOME: Mutex<Option<Option<String>>> = Mutex::const_new(None);

    let mut outcome = OUTCOME.lock().await;
    if let Some(failure) = &*outcome {
        return failure.clone();
    }
    let mut trials = Trials::read(cache, describe_host().await);
    if let Some(deadline) = trials.deadline_of_next(SystemTime::now()) {
        trials.add(try_kvm(files, deadline).await, SystemTime::now());
        trials.write(cache);
    }
    outcome.insert(trials.failure()).clone()
}

/// The text changes when the host reboots, or gets another QEMU.
pub(super) async fn describe_host() -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let qemu = version(Arch::HOST).await.unwrap_or_default();
    format!("{} {qemu}", boot.trim())
}

/// Gives the first line of QEMU's `--version`.
pub async fn version(arch: Arch) -> Option<String> {
    static VERSIONS: [OnceCell<Option<String>>; 2] = [OnceCell::const_new(), OnceCell::const_new()];
    let ask = async || {
        let asked = Command::new(command::emulator(arch))
            .arg("--version")
            .kill_on_drop(true)
            .output();
        let answer = timeout(VERSION_DEADLINE, asked).await.ok()?.ok()?.stdout;
        Some(String::from_utf8_lossy(&answer).lines().next()?.to_owned())
    };
    VERSIONS[arch as usize].get_or_init(ask).await.clone()
}

async fn try_kvm(files: BootFiles<'_>, deadline: Duration) -> Result<(), String> {
    let mut qemu = command::boot(
        Arch::HOST,
        Accelerator::Kvm,
        files.kernel,
        files.initramfs,
        command::DEFAULT_MEMORY,
    );
    command::attach_port(&mut qemu, "stdio");
    let booted = supervise(qemu, io::sink(), async |session| {
        session.ready(deadline).await
    });
    booted.await.map_err(|error| {
        tracing::debug!("KVM does not work: {error}");
        error.reason
    })
}
