//! Handles SIGINT and SIGTERM, and SIGHUP for a command that asks.

use std::{
    fs, future, io,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::verdict::Exit;

static LISTENERS: AtomicUsize = AtomicUsize::new(0);

/// Turns off the default handling of signals while it lives, so that its owner handles them. Once
/// it has received a signal, the default stays off.
#[derive(Debug)]
pub struct Interrupts([Signal; 2]);

impl Interrupts {
    pub fn listen() -> io::Result<Self> {
        let signals = signals()?;
        LISTENERS.fetch_add(1, Ordering::SeqCst);
        Ok(Self(signals))
    }

    pub async fn next(&mut self) {
        either(&mut self.0).await;
        LISTENERS.fetch_add(1, Ordering::SeqCst);
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        LISTENERS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// The end of the terminal. Under `nohup` it never comes.
#[derive(Debug)]
pub struct Hangup(Option<Signal>);

impl Hangup {
    pub fn listen() -> io::Result<Self> {
        let status = fs::read_to_string("/proc/self/status")?;
        let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
        // SIGHUP is signal 1, and has the lowest bit.
        if ignored.is_some_and(|mask| mask & 1 != 0) {
            return Ok(Self(None));
        }
        Ok(Self(Some(signal(SignalKind::hangup())?)))
    }

    pub async fn next(&mut self) {
        match &mut self.0 {
            Some(hangup) => _ = hangup.recv().await,
            None => future::pending().await,
        }
    }
}

/// Installs the default handling: a signal removes unfinished files and then ends the process.
pub fn end_cleanly_by_default() {
    let (armed, until_armed) = mpsc::channel::<()>();
    let watch = async {
        let mut signals = signals()?;
        drop(armed);
        loop {
            either(&mut signals).await;
            if LISTENERS.load(Ordering::SeqCst) == 0 {
                stackproof_images::ending::exit(Exit::Interrupted.code());
            }
        }
    };
    thread::spawn(|| -> io::Result<()> {
        tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?
            .block_on(watch)
    });
    let _ = until_armed.recv();
}

fn signals() -> io::Result<[Signal; 2]> {
    Ok([
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    ])
}

async fn either([interrupt, terminate]: &mut [Signal; 2]) {
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
}
