//! What `/proc` says of the guest's processes.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::process::Signal;

/// The numbers of the fields of `/proc/PID/stat`, as proc(5) counts them.
const STATE: usize = 3;
const USER_TIME: usize = 14;
const CHILDRENS_USER_TIME: usize = 16;
const THREADS: usize = 20;

/// The processor time that all threads of a process have had, or `None` once it has ended.
pub fn cpu_time(pid: u32) -> Option<Duration> {
    let stat = Stat::of(pid)?;
    if stat.field(STATE)? == "Z" {
        return None;
    }
    stat.user_and_system_time(USER_TIME)
}

/// The processor time of all the programs that the agent has started and that have ended.
pub fn cpu_time_of_children() -> Duration {
    let time = Stat::of(std::process::id())
        .and_then(|stat| stat.user_and_system_time(CHILDRENS_USER_TIME));
    time.unwrap_or_default()
}

pub fn thread_count(pid: u32) -> u64 {
    Stat::of(pid)
        .and_then(|stat| stat.number(THREADS))
        .unwrap_or(0)
}

pub fn is_stopped(pid: u32) -> bool {
    Stat::of(pid).is_some_and(|stat| stat.field(STATE) == Some("T"))
}

/// Whether a process has been sent SIGKILL, which ends it only once it next runs.
pub fn is_being_killed(pid: u32) -> bool {
    has_signal(pid, "ShdPnd:", Signal::KILL)
}

/// Whether a process has a handler for a signal.
pub fn catches(pid: u32, signal: Signal) -> bool {
    has_signal(pid, "SigCgt:", signal)
}

fn has_signal(pid: u32, set: &str, signal: Signal) -> bool {
    let mask = keyed_value(pid, "status", set).and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    mask.is_some_and(|mask| mask & 1 << (signal.as_raw() - 1) != 0)
}

/// Whether a process has the code of this file in its memory.
pub fn has_loaded(pid: u32, file: &Path) -> bool {
    let (Ok(file), Ok(maps)) = (file.canonicalize(), fs::read(format!("/proc/{pid}/maps"))) else {
        return false;
    };
    let file = file.to_string_lossy();
    String::from_utf8_lossy(&maps)
        .lines()
        .any(|line| line.ends_with(&*file) && line.contains("xp "))
}

/// The files that a process has in its memory.
pub fn mapped_files(pid: u32) -> BTreeSet<PathBuf> {
    let links = fs::read_dir(format!("/proc/{pid}/map_files"));
    let links = links.into_iter().flatten().flatten();
    links.flat_map(|link| fs::read_link(link.path())).collect()
}

/// How much of its memory those files take. Each mapping is listed as `START-END`.
pub fn mapped_bytes(pid: u32) -> u64 {
    let length = |link: fs::DirEntry| {
        let name = link.file_name();
        let (start, end) = name.to_str()?.split_once('-')?;
        Some(u64::from_str_radix(end, 16).ok()? - u64::from_str_radix(start, 16).ok()?)
    };
    let links = fs::read_dir(format!("/proc/{pid}/map_files"));
    links
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(length)
        .sum()
}

/// Whether some TCP socket waits for connections.
pub fn has_a_listening_port() -> bool {
    const LISTENING: &str = "0A";
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(fs::read_to_string);
    let mut sockets = tables.iter().flatten().flat_map(|table| table.lines());
    sockets.any(|socket| socket.split_whitespace().nth(3) == Some(LISTENING))
}

/// All processes but the agent.
pub fn pids() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| pid != std::process::id()).collect()
}

/// A number that moves as long as one of these processes reads files or needs more memory than
/// before. A program does both while it starts, and neither once it only spins.
pub fn progress_of(pids: &[u32]) -> u64 {
    let value = |pid, file, key| keyed_value(pid, file, key)?.parse::<u64>().ok();
    pids.iter()
        .flat_map(|&pid| [value(pid, "io", "rchar:"), value(pid, "status", "VmHWM:")])
        .flatten()
        .fold(0, u64::wrapping_add)
}

/// The first word after a key, in one of a process's files that have a key on each line.
fn keyed_value(pid: u32, file: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(key))?;
    rest.split_whitespace().next().map(String::from)
}

/// The part of `/proc/PID/stat` that follows the process's name, which may itself hold brackets.
struct Stat(String);

impl Stat {
    fn of(pid: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let rest = stat.rsplit(|&byte| byte == b')').next()?;
        String::from_utf8(rest.into()).ok().map(Self)
    }

    fn field(&self, number: usize) -> Option<&str> {
        self.0.split_whitespace().nth(number - STATE)
    }

    fn number(&self, field: usize) -> Option<u64> {
        self.field(field)?.parse().ok()
    }

    /// The field of system time follows that of user time.
    fn user_and_system_time(&self, user_field: usize) -> Option<Duration> {
        let ticks = self.number(user_field)? + self.number(user_field + 1)?;
        Some(Duration::from_millis(
            1000 * ticks / rustix::param::clock_ticks_per_second(),
        ))
    }
}
