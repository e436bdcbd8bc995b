//! Keeps a guest's console: its start in a log of bounded size, and its end for an error.

use std::{collections::VecDeque, fs::File, io::Write, path::Path};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::error::GuestError;

const LOG_BYTES: usize = 1 << 20;
const END_BYTES: usize = 8 << 10;
const END_LINES: usize = 20;

pub(super) fn create_log(path: &Path) -> Result<File, GuestError> {
    File::create(path).map_err(|error| {
        GuestError::before_start(format!("cannot create {}: {error}", path.display()))
    })
}

pub(super) struct Console<W> {
    log: W,
    logged: usize,
    end: VecDeque<u8>,
    overflowed: bool,
}

impl<W: Write> Console<W> {
    pub(super) fn new(log: W) -> Self {
        Self {
            log,
            logged: 0,
            end: VecDeque::new(),
            overflowed: false,
        }
    }

    /// Reads until the other side closes. Nothing is lost if this is cancelled and called again.
    pub(super) async fn follow(&mut self, output: &mut (impl AsyncRead + Unpin)) {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = output.read(&mut buffer).await {
            let kept = length.min(LOG_BYTES - self.logged);
            self.write(&buffer[..kept]);
            self.logged += kept;
            self.overflowed |= kept < length;
            self.end.extend(&buffer[..length]);
            self.end.drain(..self.end.len().saturating_sub(END_BYTES));
        }
    }

    /// Completes the log, and gives the last lines without anything that would drive a terminal.
    pub(super) fn finish(mut self) -> String {
        let end = Vec::from(std::mem::take(&mut self.end));
        if self.overflowed {
            self.write(b"\n[the console is cut here; its end follows]\n");
            self.write(&end);
        }
        let text = String::from_utf8_lossy(&end).replace(|c: char| c.is_control() && c != '\n', "");
        let lines: Vec<_> = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(END_LINES));
        // The cause comes before a long call trace.
        let cause = earlier.iter().find(|line| line.contains("Kernel panic"));
        cause
            .into_iter()
            .chain(last)
            .copied()
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn write(&mut self, bytes: &[u8]) {
        // A log that cannot be written must not stop the guest, whose console would fill up.
        if let Err(error) = self.log.write_all(bytes) {
            tracing::debug!("cannot write the console's log: {error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn keep(mut output: &[u8]) -> (Vec<u8>, String) {
        let mut log = Vec::new();
        let mut console = Console::new(&mut log);
        console.follow(&mut output).await;
        let end = console.finish();
        (log, end)
    }

    #[tokio::test]
    async fn the_log_is_exact_and_the_end_is_safe_to_print() {
        let output = b"one\r\n\r\n\x1b[2Jtwo\xff\r\n";
        assert_eq!(
            keep(output).await,
            (output.to_vec(), "one\n[2Jtwo\u{fffd}".into())
        );
    }

    #[tokio::test]
    async fn a_flood_keeps_its_start_and_its_end() {
        let flood = format!("first\n{}last\n", "noise\n".repeat(1 << 20));
        let (log, end) = keep(flood.as_bytes()).await;
        assert!(log.starts_with(b"first\n") && log.ends_with(b"last\n"));
        assert!(log.len() < 1_100_000, "{} bytes", log.len());
        assert_eq!(end, format!("{}last", "noise\n".repeat(19)));
    }
}
