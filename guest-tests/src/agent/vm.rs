//! What only a virtual machine needs of its init: modules, the port and the root filesystem.

use std::{
    env,
    ffi::CStr,
    fs::{self, File},
    io,
    os::unix::fs::symlink,
    path::Path,
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::{
    io::Errno,
    mount::{self, MountFlags},
};
use stackproof_guest::{Job, wire};

use crate::{deadline::Deadline, network};

const DISK: &str = "/dev/vda";
const DISK_DRIVER: &str = "/sys/bus/virtio/drivers/virtio_blk";
const DEVICE_DEADLINE: Duration = Duration::from_secs(60);

/// Brings the machine up as far as its port.
pub fn boot() -> Result<File> {
    mount_kernel_filesystems()?;
    // A kernel may have every driver built in.
    let mut modules: Vec<_> = fs::read_dir("/modules")
        .into_iter()
        .flatten()
        .flatten()
        .map(|at| at.path())
        .collect();
    modules.sort();
    for module in modules {
        match rustix::system::finit_module(File::open(&module)?, c"", 0) {
            // A driver may be for hardware that this machine lacks, beside one that does without.
            Ok(()) | Err(Errno::EXIST | Errno::NODEV) => {}
            Err(error) => {
                return Err(error).with_context(|| format!("cannot load {}", module.display()));
            }
        }
    }
    // The guest may be saved now, and restored with another disk.
    for disk in fs::read_dir(DISK_DRIVER)
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_virtio_device)
    {
        fs::write(
            Path::new(DISK_DRIVER).join("unbind"),
            disk.file_name().as_encoded_bytes(),
        )?;
    }
    await_device(open_port).context("cannot open the virtio-serial port")
}

fn is_virtio_device(entry: &fs::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b"virtio")
}

pub fn set_clock(since_1970: Duration) -> Result<()> {
    Ok(rustix::time::clock_settime(
        rustix::time::ClockId::Realtime,
        since_1970.try_into()?,
    )?)
}

/// How many processes the kernel has ended for want of memory.
pub fn killed_for_memory() -> Option<u64> {
    fs::read_to_string("/proc/vmstat")
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

fn attach_disk() -> Result<()> {
    for device in fs::read_dir("/sys/bus/virtio/devices")?.flatten() {
        // The driver refuses all but the disk.
        let _ = fs::write(
            Path::new(DISK_DRIVER).join("bind"),
            device.file_name().as_encoded_bytes(),
        );
    }
    await_device(|| fs::metadata(DISK).map(drop)).context(DISK)
}

fn change_root(to: &str) -> Result<()> {
    env::set_current_dir(to)?;
    mount::mount_move(".", "/").context("cannot move the root")?;
    rustix::process::chroot(".")?;
    mount_kernel_filesystems()?;
    fs::create_dir_all("/tmp")?;
    Ok(symlink("/proc/self/fd", "/dev/fd")?)
}

/// Makes the disk itself the root, with all that a package manager expects under `/dev`.
pub fn enter_writable_root() -> Result<()> {
    attach_disk()?;
    mount(DISK, "/disk", "ext4", MountFlags::empty(), c"noinit_itable")?;
    change_root("/disk")?;
    mount("tmpfs", "/dev/shm", "tmpfs", MountFlags::empty(), c"")?;
    mount("devpts", "/dev/pts", "devpts", MountFlags::empty(), c"")?;
    for (number, name) in ["stdin", "stdout", "stderr"].into_iter().enumerate() {
        symlink(format!("/proc/self/fd/{number}"), format!("/dev/{name}"))?;
    }
    Ok(())
}

/// Makes the disk the root, under an overlay that takes the writes.
pub fn enter_root(job: &Job) -> Result<()> {
    attach_disk()?;
    mount(DISK, "/lower", "ext4", MountFlags::RDONLY, c"")?;
    mount("tmpfs", "/scratch", "tmpfs", MountFlags::empty(), c"")?;
    fs::create_dir("/scratch/upper")?;
    fs::create_dir("/scratch/work")?;
    let layers = c"lowerdir=/lower,upperdir=/scratch/upper,workdir=/scratch/work";
    mount("overlay", "/merged", "overlay", MountFlags::empty(), layers)?;
    change_root("/merged")?;
    if job.subjects.is_empty() {
        hide_btf()?;
    } else {
        mount_for_daemons();
    }
    if !job.subjects.is_empty() || !job.programs.is_empty() {
        network::raise_loopback()?;
    }
    if !job.programs.is_empty() {
        // Shared memory and semaphores are files here.
        mount("tmpfs", "/dev/shm", "tmpfs", MountFlags::empty(), c"")?;
    }
    if job.terminal.is_some() {
        mount("devpts", "/dev/pts", "devpts", MountFlags::empty(), c"")?;
    }
    Ok(())
}

/// aya parses all of the kernel's BTF if it can find it. The sampler needs none, and under
/// emulation that takes longer than a workload.
fn hide_btf() -> Result<()> {
    const BTF: &str = "/sys/kernel/btf";
    if Path::new(BTF).exists() {
        mount("tmpfs", BTF, "tmpfs", MountFlags::RDONLY, c"")
    } else {
        Ok(())
    }
}

/// Mounts what profilers that run as daemons expect of a machine.
pub fn mount_for_daemons() {
    for (kind, at) in [
        ("tracefs", "/sys/kernel/tracing"),
        ("debugfs", "/sys/kernel/debug"),
        ("bpf", "/sys/fs/bpf"),
    ] {
        // A kernel of the user's may have none of them.
        let _ = mount(kind, at, kind, MountFlags::empty(), c"");
    }
}

fn mount_kernel_filesystems() -> Result<()> {
    [("devtmpfs", "/dev"), ("proc", "/proc"), ("sysfs", "/sys")]
        .into_iter()
        .try_for_each(|(kind, at)| mount(kind, at, kind, MountFlags::empty(), c""))
}

fn mount(source: &str, at: &str, kind: &str, flags: MountFlags, options: &CStr) -> Result<()> {
    let mounted =
        fs::create_dir_all(at).and_then(|()| Ok(mount::mount(source, at, kind, flags, options)?));
    mounted.with_context(|| format!("cannot mount {source} at {at}"))
}

fn open_port() -> io::Result<File> {
    let is_ours = |port: &fs::DirEntry| {
        fs::read_to_string(port.path().join("name")).is_ok_and(|name| name.trim_end() == wire::PORT)
    };
    let port = fs::read_dir("/sys/class/virtio-ports")?
        .flatten()
        .find(is_ours)
        .ok_or(io::ErrorKind::NotFound)?;
    File::options()
        .read(true)
        .write(true)
        .open(Path::new("/dev").join(port.file_name()))
}

/// A device appears some time after its driver, and may refuse to open at first.
fn await_device<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let mut deadline = Deadline::after(DEVICE_DEADLINE);
    loop {
        match attempt() {
            Err(_) if !deadline.has_passed() => thread::sleep(Duration::from_millis(5)),
            result => return result,
        }
    }
}
