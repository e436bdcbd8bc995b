//! Ends the process in the middle of its work, and leaves nothing of that work behind.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::mutex::held;

type Undo = Box<dyn Fn() + Send>;

static UNFINISHED: Mutex<BTreeMap<u64, Undo>> = Mutex::new(BTreeMap::new());

/// Work that [`exit`] has to undo. Dropping this only forgets it.
#[derive(Debug)]
pub(crate) struct Unfinished(u64);

impl Unfinished {
    pub(crate) fn new(undo: impl Fn() + Send + 'static) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        held(&UNFINISHED).insert(number, Box::new(undo));
        Self(number)
    }

    /// Has the file or folder at `path` removed if the process ends.
    pub(crate) fn at(path: &Path) -> Self {
        // Another thread may still be writing there.
        const ATTEMPTS: usize = 50;
        let path = path.to_owned();
        Self::new(move || {
            for _ in (0..ATTEMPTS).take_while(|_| path.exists()) {
                let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
            }
        })
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        held(&UNFINISHED).remove(&self.0);
    }
}

/// Runs `work` whole, or else never, because the process is ending.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _not_ending = held(&UNFINISHED);
    work()
}

/// Never returns once the process is ending. A loop that makes folders calls this at each turn, or it
/// would make again what [`exit`] has just removed.
pub(crate) fn stop_here_if_ending() {
    uninterrupted(|| ());
}

/// Undoes all unfinished work and ends the process. The newest work goes first, so that a program
/// is ended before its folder is removed.
pub fn exit(code: u8) -> ! {
    let unfinished = held(&UNFINISHED);
    unfinished.values().rev().for_each(|undo| undo());
    std::process::exit(code.into())
}
