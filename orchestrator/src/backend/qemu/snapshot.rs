//! Saves a guest whose agent is ready and has not looked at its disk, so that others need not boot.

use std::{
    fs::File,
    io::{self, PipeReader},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::net,
    },
    path::PathBuf,
    process::Command,
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use stackproof_images::Cache;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    task::spawn_blocking,
    time::{sleep, timeout},
};

use super::command;

const KIND: &str = "snapshots";
const FILE: &str = "state";
/// The quickest level already leaves a quarter.
const COMPRESSION_LEVEL: i32 = 1;
/// The time allowed for saving a snapshot, or for waking from one. Either takes a fraction of a
/// second.
pub(super) const DEADLINE: Duration = Duration::from_secs(20);

/// One machine's place in the cache.
#[derive(Clone, Debug)]
pub(super) struct Snapshot {
    cache: Cache,
    key: String,
}

impl Snapshot {
    /// Names the snapshot of the machine that `qemu` starts. `host` is all else that it depends on.
    pub(super) fn of(cache: Cache, qemu: &Command, host: &str) -> Self {
        // The paths hold the digests of the kernel and of the agent.
        let identity = format!("{:?} {host}", qemu.get_args());
        let identity = identity.replace(&*cache.root().to_string_lossy(), "");
        Self {
            cache,
            key: format!("{:016x}", stackproof_guest::hash(identity.as_bytes())),
        }
    }

    /// Has QEMU start from the snapshot, if the cache has a sound one. The pipe has to stay open
    /// until then.
    pub(super) async fn restore_in(&self, qemu: &mut Command) -> Option<PipeReader> {
        let Self { cache, key } = self.clone();
        let folder: PathBuf = spawn_blocking(move || cache.existing(KIND, &key))
            .await
            .ok()??;
        let compressed = File::open(folder.join(FILE)).ok()?;
        let (state, unpacked) = io::pipe().ok()?;
        // A pipe of the usual size would have both ends wait for each other a thousand times.
        let _ = rustix::pipe::fcntl_setpipe_size(&unpacked, 1 << 20);
        // If this fails, so does QEMU, and the guest then boots.
        thread::spawn(move || zstd::stream::copy_decode(compressed, unpacked));
        qemu.arg("-incoming")
            .arg(format!("exec:cat {}", proc_path(&state)));
        Some(state)
    }

    pub(super) fn prepare(&self, qemu: &mut Command) -> io::Result<Saver> {
        let (ours, theirs) = net::UnixStream::pair()?;
        command::attach_monitor(qemu, OwnedFd::from(theirs));
        ours.set_nonblocking(true)?;
        Ok(Saver {
            monitor: BufReader::new(UnixStream::from_std(ours)?),
            state: tempfile::tempfile_in(self.cache.root())?,
            is_saved: false,
        })
    }

    /// Stores the saved state in place of any older one. QEMU has to have ended, so that all of it
    /// is written.
    pub(super) async fn keep(self, saver: Saver) {
        let Self { cache, key } = self;
        let Saver {
            mut state,
            is_saved,
            ..
        } = saver;
        let store = move || {
            cache.discard(KIND, &key)?;
            let copy = |path: PathBuf| {
                let copied = File::create(&path).and_then(|file| {
                    zstd::stream::copy_encode(&mut state, file, COMPRESSION_LEVEL)
                });
                copied.map_err(|cause| stackproof_images::Error::Io {
                    action: "write",
                    path,
                    cause,
                })
            };
            cache.entry(KIND, &key, |folder| { copy }(folder.join(FILE)))
        };
        if is_saved && let Ok(Err(error)) = spawn_blocking(store).await {
            tracing::warn!("the next guest will have to boot: {error}");
        }
    }
}

/// A way to tell a running QEMU to save its guest.
pub(super) struct Saver {
    monitor: BufReader<UnixStream>,
    state: File,
    is_saved: bool,
}

impl Saver {
    /// The guest goes on whether or not this works.
    pub(super) async fn save(&mut self) {
        let saved = timeout(DEADLINE, self.migrate())
            .await
            .unwrap_or_else(|late| Err(late.into()));
        self.is_saved = saved
            .inspect_err(|error| tracing::debug!("cannot save the guest: {error}"))
            .is_ok();
        for command in ["migrate_cancel", "cont"] {
            let _ = timeout(DEADLINE, self.ask(command, json!({}))).await;
        }
    }

    async fn migrate(&mut self) -> io::Result<()> {
        self.ask("qmp_capabilities", json!({})).await?;
        self.ask("stop", json!({})).await?;
        self.ask(
            "migrate-set-parameters",
            json!({ "max-bandwidth": 1_u64 << 40 }),
        )
        .await?;
        self.ask(
            "migrate",
            json!({ "uri": format!("exec:cat >{}", proc_path(&self.state)) }),
        )
        .await?;
        loop {
            match self.ask("query-migrate", json!({})).await?["status"].as_str() {
                Some("completed")
                    if self.ask("query-status", json!({})).await?["status"] == "postmigrate" =>
                {
                    return Ok(());
                }
                Some("failed") => return Err(io::Error::other("the migration failed")),
                _ => sleep(Duration::from_millis(10)).await,
            }
        }
    }

    /// Sends a QMP command. The answer is the next line that is neither the greeting nor an event.
    async fn ask(&mut self, command: &str, arguments: Value) -> io::Result<Value> {
        self.monitor
            .write_all(
                json!({ "execute": command, "arguments": arguments })
                    .to_string()
                    .as_bytes(),
            )
            .await?;
        loop {
            let mut line = String::new();
            self.monitor.read_line(&mut line).await?;
            let answer: Value = serde_json::from_str(&line)?;
            match (answer.get("return"), answer.get("error")) {
                (Some(value), _) => return Ok(value.clone()),
                (_, Some(error)) => return Err(io::Error::other(error.to_string())),
                _ => {}
            }
        }
    }
}

/// Gives a path to an open file that needs no quotes in QEMU's shell.
fn proc_path(file: &impl AsRawFd) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}
