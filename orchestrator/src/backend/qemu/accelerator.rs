//! Chooses between KVM and emulation. On some hosts `/dev/kvm` opens and guests then die.

use std::{
    fs::{self, File},
    io,
    path::Path,
    time::Duration,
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
};

/// Emulation would boot about as fast as a KVM that needs longer.
const DEADLINE: Duration = Duration::from_secs(4);

/// Gives KVM if an agent has answered under it, else TCG. A file in `cache` keeps the answer
/// until the host reboots or QEMU changes.
pub async fn accelerator(arch: Arch, kernel: &Path, initramfs: &Path, cache: &Path) -> Accelerator {
    static ONE_TRIAL_AT_A_TIME: Mutex<()> = Mutex::const_new(());

    if arch != Arch::HOST
        || File::options()
            .read(true)
            .write(true)
            .open("/dev/kvm")
            .is_err()
    {
        return Accelerator::Tcg;
    }
    let _turn = ONE_TRIAL_AT_A_TIME.lock().await;
    let Some(host) = describe_host(arch).await else {
        return Accelerator::Tcg;
    };
    let note = |answer: Accelerator| format!("{host}{answer}\n");
    let file = cache.join("accelerator");
    let noted = fs::read_to_string(&file).unwrap_or_default();
    if let Some(answer) = [Accelerator::Kvm, Accelerator::Tcg]
        .into_iter()
        .find(|&answer| note(answer) == noted)
    {
        return answer;
    }
    let answer = try_kvm(arch, kernel, initramfs).await;
    if let Err(error) = crate::files::replace(&file, note(answer).as_bytes()) {
        tracing::debug!("cannot write {}: {error}", file.display());
    }
    answer
}

async fn describe_host(arch: Arch) -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{boot}{}\n", version(arch).await?))
}

/// Gives the first line of QEMU's `--version`.
pub async fn version(arch: Arch) -> Option<String> {
    static VERSIONS: [OnceCell<Option<String>>; 2] = [OnceCell::const_new(), OnceCell::const_new()];
    let ask = async || {
        let asked = Command::new(command::emulator(arch))
            .arg("--version")
            .kill_on_drop(true)
            .output();
        let answer = timeout(DEADLINE, asked).await.ok()?.ok()?.stdout;
        Some(String::from_utf8_lossy(&answer).lines().next()?.to_owned())
    };
    VERSIONS[arch as usize].get_or_init(ask).await.clone()
}

async fn try_kvm(arch: Arch, kernel: &Path, initramfs: &Path) -> Accelerator {
    let mut qemu = command::boot(
        arch,
        Accelerator::Kvm,
        kernel,
        initramfs,
        command::DEFAULT_MEMORY,
    );
    command::attach_port(&mut qemu, "stdio");
    match supervise(qemu, io::sink(), async |session| {
        session.ready(DEADLINE).await
    })
    .await
    {
        Ok(()) => Accelerator::Kvm,
        Err(error) => {
            tracing::debug!("KVM does not work: {error}");
            Accelerator::Tcg
        }
    }
}
