//! The agents that `build.rs` built.

use stackproof_profiler::Arch;

#[derive(Debug, thiserror::Error)]
#[error(
    "this stackproof was built without its {0} agent, which needs Rust's \
     {0}-unknown-linux-gnu target, and a linker and a static libc for it; \
     run `./dev setup` and build again"
)]
pub struct MissingAgent(Arch);

pub fn binary(arch: Arch) -> Result<&'static [u8], MissingAgent> {
    static X86_64: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent-x86_64"));
    static AARCH64: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent-aarch64"));
    let bytes = match arch {
        Arch::X86_64 => X86_64,
        Arch::Aarch64 => AARCH64,
    };
    if bytes.is_empty() {
        Err(MissingAgent(arch))
    } else {
        Ok(bytes)
    }
}

/// Gives the bridge's binary, which is built whenever the agent is.
pub const fn bridge(arch: Arch) -> &'static [u8] {
    match arch {
        Arch::X86_64 => include_bytes!(concat!(env!("OUT_DIR"), "/bridge-x86_64")),
        Arch::Aarch64 => include_bytes!(concat!(env!("OUT_DIR"), "/bridge-aarch64")),
    }
}
