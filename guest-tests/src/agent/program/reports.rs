//! How the agent and a language's hook talk, through files in the hook's folder.
//!
//! | file | the hook |
//! |---|---|
//! | `start-gate` | waits before the program's first line, for as long as it exists |
//! | `end-gate` | waits after its last line, in the program's first process |
//! | `trace` | reports each distinct call, if this exists as it starts |
//! | `hold-seconds` | holds still for this much processor time at each SIGURG. It is a link |
//! | `asked` | may watch this link instead, if it cannot take a signal while the program computes. It is `PID WHAT NUMBER`, where WHAT is `hold` or `end`, and each has a new number |
//! | `reports` | appends records to it |
//!
//! A record ends in the byte 0x1e, and 0x1f stands between its fields. So no name needs escaping.
//!
//! | record | further fields |
//! |---|---|
//! | `started`, `ended` | |
//! | `held` | pid, the ids of the interpreter's threads, then each frame from the innermost |
//! | `call` | the caller's frame, which is empty for a root, and the callee's function and file |
//!
//! A frame is a function, a file and a line. A function that is written in C has an empty file.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::Signal;
use stackproof_guest::HOOK_FOLDER;
use stackproof_profiler::Frame;

use crate::child::signal;

const END_OF_RECORD: u8 = 0x1e;
const BETWEEN_FIELDS: char = '\x1f';

pub enum Report {
    Started,
    Ended,
    Held {
        pid: u32,
        threads: Vec<u32>,
        /// The backtrace, outermost frame first.
        frames: Vec<Frame>,
    },
    Call {
        caller: Option<Frame>,
        callee: Frame,
    },
}

/// A file whose existence tells the hook something.
#[derive(Clone, Copy)]
pub enum Switch {
    StartGate,
    EndGate,
    Trace,
}

/// Reads the reports of one run, each once.
pub struct Reports {
    file: File,
    /// The start of a record that is still being written.
    unfinished: Vec<u8>,
}

fn path(name: &str) -> PathBuf {
    Path::new(HOOK_FOLDER).join(name)
}

impl Switch {
    pub const ALL: [Self; 3] = [Self::StartGate, Self::EndGate, Self::Trace];

    pub fn set(self, is_on: bool) -> io::Result<()> {
        let path = path(match self {
            Self::StartGate => "start-gate",
            Self::EndGate => "end-gate",
            Self::Trace => "trace",
        });
        match (is_on, path.exists()) {
            (true, false) => fs::write(path, ""),
            (false, true) => fs::remove_file(path),
            _ => Ok(()),
        }
    }
}

pub fn set_hold_time(time: Duration) -> io::Result<()> {
    set_link("hold-seconds", time.as_secs_f64().to_string())
}

pub fn ask_to_hold(pid: u32) -> io::Result<()> {
    signal(pid, Signal::URG);
    ask(pid, "hold")
}

pub fn ask_to_end(pid: u32) -> io::Result<()> {
    ask(pid, "end")
}

fn ask(pid: u32, what: &str) -> io::Result<()> {
    static ASKED: AtomicU32 = AtomicU32::new(0);
    let number = ASKED.fetch_add(1, Ordering::Relaxed);
    set_link("asked", format!("{pid} {what} {number}"))
}

/// A link is replaced in one step, and is read with one call that takes no lock.
fn set_link(name: &str, text: String) -> io::Result<()> {
    symlink(text, path("next"))?;
    fs::rename(path("next"), path(name))
}

impl Reports {
    pub fn create() -> io::Result<Self> {
        let path = path("reports");
        File::create(&path)?;
        // A server may give up root.
        fs::set_permissions(&path, Permissions::from_mode(0o666))?;
        Ok(Self {
            file: File::open(path)?,
            unfinished: Vec::new(),
        })
    }

    /// The reports that have come since the last call.
    pub fn take(&mut self) -> Result<Vec<Report>> {
        self.file.read_to_end(&mut self.unfinished)?;
        let last_end = self
            .unfinished
            .iter()
            .rposition(|&byte| byte == END_OF_RECORD);
        let whole: Vec<_> = self
            .unfinished
            .drain(..last_end.map_or(0, |end| end + 1))
            .collect();
        String::from_utf8_lossy(&whole)
            .split_terminator(char::from(END_OF_RECORD))
            .map(|record| {
                parse(record).with_context(|| format!("the hook's report is malformed: {record:?}"))
            })
            .collect()
    }
}

fn parse(record: &str) -> Option<Report> {
    let fields: Vec<_> = record.split(BETWEEN_FIELDS).collect();
    Some(match fields[..] {
        ["started"] => Report::Started,
        ["ended"] => Report::Ended,
        ["held", pid, threads, ref frames @ ..] => Report::Held {
            pid: pid.parse().ok()?,
            threads: threads.split(',').flat_map(str::parse).collect(),
            frames: frames.rchunks(3).map(frame).collect::<Option<_>>()?,
        },
        ["call", ref caller @ .., function, file] => Report::Call {
            caller: Some(frame(caller)?).filter(|caller| !caller.function.is_empty()),
            callee: frame(&[function, file, "0"])?,
        },
        _ => return None,
    })
}

fn frame(fields: &[&str]) -> Option<Frame> {
    let &[function, file, line] = fields else {
        return None;
    };
    Some(Frame {
        function: function.into(),
        file: (!file.is_empty()).then(|| file.into()),
        line: line.parse().ok()?,
    })
}
