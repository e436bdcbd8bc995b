//! QEMU's command line.

use std::{
    ffi::OsString,
    fmt, io,
    os::fd::{AsRawFd, OwnedFd},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        process::CommandExt,
    },
    path::Path,
    process::{Command, Stdio},
};

use rustix::process::{self, Signal};
use stackproof_guest::wire;
use stackproof_profiler::Arch;

/// With `-no-reboot`, the first two end the guest at any oops or panic. The rest shorten its boot.
const KERNEL_OPTIONS: &str = "panic=-1 oops=panic quiet mitigations=off \
                              cryptomgr.notests no_timer_check initcall_blacklist=jent_mod_init";
/// Ruby reserves more for the stacks of Ractors than a guest has, and touches little of it.
const OVERCOMMIT: &str = "sysctl.vm.overcommit_memory=1";
/// Hides `cmpxchg16b` from the kernel alone. Emulated by QEMU 7.2, it can leave an operand in the
/// flags, and the allocator then panics if an interrupt comes next.
const NO_CMPXCHG16B: &str = "clearcpuid=141";

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Accelerator {
    Kvm,
    Tcg,
}

impl fmt::Display for Accelerator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Kvm => "KVM",
            Self::Tcg => "TCG",
        })
    }
}

/// The memory of a VM in MiB, unless the matrix says otherwise.
pub const DEFAULT_MEMORY: u32 = 512;

/// With two, threads that have no global lock really run at once.
const PROCESSORS: &str = "2";

pub fn emulator(arch: Arch) -> String {
    format!("qemu-system-{arch}")
}

/// Describes a machine with no network, whose console goes to QEMU's standard error.
pub(super) fn boot(
    arch: Arch,
    accelerator: Accelerator,
    kernel: &Path,
    initramfs: &Path,
    mebibytes: u32,
) -> Command {
    let (board, emulated_cpu, console) = match arch {
        // Without `rdrand`, Python waits for the kernel to gather randomness. The rest make it
        // x86-64-v2, which some distros' libc demands.
        Arch::X86_64 => (
            "q35",
            "qemu64,+rdrand,+ssse3,+sse4.1,+sse4.2,+popcnt",
            "ttyS0",
        ),
        // `max` is three times slower, and older models have no 16 KiB pages.
        Arch::Aarch64 => ("virt,gic-version=max", "neoverse-n1", "ttyAMA0"),
    };
    let mut options = format!("console={console} {KERNEL_OPTIONS} {OVERCOMMIT}");
    if (arch, accelerator) == (Arch::X86_64, Accelerator::Tcg) {
        options = format!("{options} {NO_CMPXCHG16B}");
    }
    let (accelerator, cpu) = match accelerator {
        Accelerator::Kvm => ("kvm", "host"),
        Accelerator::Tcg => ("tcg", emulated_cpu),
    };
    let mut qemu = Command::new(emulator(arch));
    qemu.args([
        "-nodefaults",
        "-no-user-config",
        "-no-reboot",
        "-display",
        "none",
        "-nic",
        "none",
    ])
    .args([
        "-machine",
        board,
        "-accel",
        accelerator,
        "-cpu",
        cpu,
        "-smp",
        PROCESSORS,
        "-m",
        &mebibytes.to_string(),
    ])
    .args([
        "-chardev",
        "file,id=console,path=/dev/stderr,append=on",
        "-serial",
        "chardev:console",
    ])
    // With this, a guest that was saved while stopped runs when it is restored.
    .args(["-global", "migration.store-global-state=off"])
    .args(["-append", &options])
    .arg("-kernel")
    .arg(kernel)
    .arg("-initrd")
    .arg(initramfs)
    .stdin(Stdio::piped())
    .stdout(Stdio::piped())
    .stderr(Stdio::piped())
    // Ctrl-C is for the orchestrator, which would otherwise see it as a guest that died.
    .process_group(0);
    kill_when_parent_ends(&mut qemu);
    qemu
}

pub(super) fn attach_disk(qemu: &mut Command, disk: &Path) {
    attach_drive(qemu, disk, "readonly=on");
}

/// The disk is thrown away afterwards, so no write has to reach it.
pub(super) fn attach_writable_disk(qemu: &mut Command, disk: &Path) {
    attach_drive(qemu, disk, "cache=unsafe");
}

/// QEMU's user network needs no privilege, and takes no connection from outside.
pub(super) fn attach_network(qemu: &mut Command) {
    qemu.args(["-netdev", "user,id=network,ipv6=off"])
        .args(["-device", "virtio-net-pci,netdev=network,romfile="]);
}

fn attach_drive(qemu: &mut Command, disk: &Path, option: &str) {
    let mut drive = OsString::from(format!(
        "id=root,if=none,format=raw,{option},file.driver=file,file.filename="
    ));
    drive.push(escaped(disk));
    qemu.arg("-drive")
        .arg(drive)
        .args(["-device", "virtio-blk-pci,drive=root"]);
}

/// Connects the agent's port to one of QEMU's character devices.
pub(super) fn attach_port(qemu: &mut Command, device: &str) {
    qemu.args([
        "-chardev",
        &format!("{device},id=agent"),
        "-device",
        "virtio-serial-pci,max_ports=2",
    ])
    .args([
        "-device",
        &format!("virtserialport,chardev=agent,name={}", wire::PORT),
    ]);
}

/// Connects QEMU's monitor to a socket that has no name, and so leaves no file.
#[expect(unsafe_code, reason = "only this child may inherit the socket")]
pub(super) fn attach_monitor(qemu: &mut Command, socket: OwnedFd) {
    qemu.args([
        "-chardev",
        &format!("socket,id=monitor,fd={}", socket.as_raw_fd()),
        "-mon",
        "chardev=monitor,mode=control",
    ]);
    // SAFETY: this makes one system call, and neither allocates nor locks.
    unsafe {
        qemu.pre_exec(move || {
            Ok(rustix::io::fcntl_setfd(
                &socket,
                rustix::io::FdFlags::empty(),
            )?)
        })
    };
}

/// In an option's value, QEMU reads two commas as one.
fn escaped(path: &Path) -> OsString {
    let parts: Vec<_> = path
        .as_os_str()
        .as_bytes()
        .split(|&byte| byte == b',')
        .collect();
    OsString::from_vec(parts.join(&b",,"[..]))
}

/// The signal comes when the spawning thread ends, so that thread has to outlive the guest.
#[expect(
    unsafe_code,
    reason = "only the child can ask for a signal at its parent's death"
)]
fn kill_when_parent_ends(command: &mut Command) {
    let us = process::getpid();
    let ask = move || {
        process::set_parent_process_death_signal(Some(Signal::KILL))?;
        if process::getppid() == Some(us) {
            Ok(())
        } else {
            Err(io::ErrorKind::Interrupted.into())
        }
    };
    // SAFETY: `ask` makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(ask) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_in_a_path_does_not_start_an_option() {
        assert_eq!(
            escaped(Path::new("/my cache,snapshot=on/a,,b")),
            "/my cache,,snapshot=on/a,,,,b"
        );
    }
}
