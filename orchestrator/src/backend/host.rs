//! Which guests this machine can run.

use stackproof_images::{
    Platform,
    engine::{self, Engine},
    find_tool,
};
use stackproof_profiler::Arch;

use super::{agents, qemu};
use crate::host_packages::how_to_install;

/// What a VM needs beside QEMU: its disk, and Debian's kernel.
const VM_TOOLS: [&str; 3] = ["mke2fs", "mmdebstrap", "apt-get"];

pub const fn platform(arch: Arch) -> Platform {
    match arch {
        Arch::X86_64 => Platform::Amd64,
        Arch::Aarch64 => Platform::Arm64,
    }
}

/// Tells why this machine cannot boot a guest of that architecture.
pub fn cannot_boot(arch: Arch) -> Option<String> {
    let emulator = qemu::emulator(arch);
    match find_tool(&emulator) {
        Some(_) => agents::binary(arch)
            .err()
            .map(|missing| missing.to_string()),
        None => Some(format!(
            "{emulator} is not installed; run `./dev setup`, or {}, \
             or use `--backend docker` or `static`",
            how_to_install(match arch {
                Arch::X86_64 => "qemu-system-x86",
                Arch::Aarch64 => "qemu-system-arm",
            })
        )),
    }
}

/// Tells whether the `auto` backend takes QEMU.
pub fn prefers_qemu(arch: Arch) -> bool {
    cannot_boot(arch).is_none() && VM_TOOLS.iter().all(|tool| find_tool(tool).is_some())
}

/// Gives the Docker engine, or the reason why it cannot run a guest of that architecture.
pub async fn engine_for(arch: Arch) -> Result<Engine, String> {
    let or_qemu = |error| format!("{error}; use `--backend qemu`, after `./dev setup`");
    let engine = Engine::connect().await.map_err(or_qemu)?;
    engine.runs(platform(arch)).map_err(or_qemu)?;
    agents::binary(arch)
        .map(|_| engine)
        .map_err(|missing| missing.to_string())
}

/// Tells why this machine cannot run a container of that architecture.
pub fn cannot_contain(arch: Arch) -> Option<String> {
    engine::block_on(engine_for(arch)).err()
}
