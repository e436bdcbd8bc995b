//! The orchestrator's side of the conversation with an agent, over any pair of streams.

use std::{
    io::{self, ErrorKind, Write},
    time::{Duration, SystemTime},
};

use stackproof_guest::{
    Evidence, Job,
    steps::StepsJob,
    wire::{self, Header, Message, Request, WireError},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    time::timeout,
};

use super::job::GuestJob;

/// No root filesystem may unpack to more than this.
const MAX_TAR_BYTES: u64 = 32 << 30;

#[derive(Debug, thiserror::Error)]
#[error("the guest {failure} while {phase}")]
pub(super) struct SessionError {
    pub phase: String,
    pub failure: GuestFailure,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum GuestFailure {
    #[error("did not answer within its deadline of {0:?}")]
    Silent(Duration),
    #[error("stopped")]
    Gone,
    #[error("stopped in the middle of a message")]
    Torn,
    #[error("gave up ({})", .0.escape_debug())]
    Failed(String),
    #[error("was not allowed to open perf events")]
    NeedsAdmin,
    #[error("answered out of turn")]
    OutOfTurn,
    #[error("could not be understood ({0})")]
    Garbled(WireError),
    #[error("sent files that cannot be kept ({0}; check the cache's free space)")]
    Unsaved(io::Error),
}

impl From<WireError> for GuestFailure {
    fn from(error: WireError) -> Self {
        match error {
            WireError::Io(error)
                if matches!(
                    error.kind(),
                    ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe
                ) =>
            {
                Self::Gone
            }
            error => Self::Garbled(error),
        }
    }
}

pub(super) struct FailedStep {
    pub command: String,
    pub status: i32,
    pub output: String,
}

pub(super) struct Session<R, W> {
    pub from_agent: R,
    pub to_agent: W,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Session<R, W> {
    pub(super) async fn ready(&mut self, deadline: Duration) -> Result<(), SessionError> {
        phase("booting", deadline, async {
            match self.receive().await? {
                Message::Ready => Ok(()),
                Message::NeedsAdmin => Err(GuestFailure::NeedsAdmin),
                _ => Err(GuestFailure::OutOfTurn),
            }
        })
        .await
    }

    /// Wakes a restored guest, which said `Ready` before it was saved.
    pub(super) async fn wake(&mut self, deadline: Duration) -> Result<(), SessionError> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        phase("waking", deadline, self.send(&Request::Wake(now))).await?;
        self.ready(deadline).await
    }

    /// Has a guest that is ready start the job's one subject, and tells whether that became ready.
    pub(super) async fn start_daemon(
        &mut self,
        job: &Job,
        program: &[u8],
        deadline: Duration,
    ) -> Result<bool, SessionError> {
        let request = Request::Daemon {
            job: job.clone().into(),
            program_bytes: program.len() as u64,
        };
        let is_ready = phase("starting a whole-system profiler", deadline, async {
            self.send(&request).await?;
            self.write(program).await?;
            match self.receive().await? {
                Message::DaemonStarted(is_ready) => Ok(is_ready),
                _ => Err(GuestFailure::OutOfTurn),
            }
        });
        let is_ready = is_ready.await?;
        self.ready(deadline).await.map(|()| is_ready)
    }

    /// Runs the job in a guest that is ready. The evidence stays in `guest_job` if it breaks down.
    pub(super) async fn run(&mut self, guest_job: &mut GuestJob<'_>) -> Result<(), SessionError> {
        let GuestJob {
            job,
            deadlines,
            progress,
            evidence,
        } = guest_job;
        let guest = phase("entering its root filesystem", deadlines.boot, async {
            self.send(&Request::Job(Box::new((*job).clone()))).await?;
            if let Message::Guest(guest) = self.receive().await? {
                Ok(guest)
            } else {
                Err(GuestFailure::OutOfTurn)
            }
        });
        let evidence = evidence.insert(Evidence {
            guest: guest.await?,
            runs: Vec::new(),
            recordings: Vec::new(),
        });
        if job.terminal.is_some() {
            return self.relay().await.map_err(|failure| SessionError {
                phase: "running a shell".into(),
                failure,
            });
        }
        for workload in &job.workloads {
            let doing = format!("profiling {}", workload.name);
            progress(&doing);
            let deadline = if job.programs.contains_key(&workload.name) {
                deadlines.program
            } else {
                deadlines.workload
            };
            let run = phase(&doing, deadline, async {
                match self.receive().await? {
                    Message::Run(run) if run.workload == workload.name => Ok(run),
                    _ => Err(GuestFailure::OutOfTurn),
                }
            });
            evidence.runs.push(run.await?);
        }
        if job.has_a_system_subject() {
            let doing = "reading the whole system's profile";
            progress(doing);
            let recordings = phase(doing, deadlines.program, async {
                match self.receive().await? {
                    Message::Recordings(recordings) => Ok(recordings),
                    _ => Err(GuestFailure::OutOfTurn),
                }
            });
            evidence.recordings = recordings.await?;
        }
        Ok(())
    }

    /// Has a guest that is ready run steps. If none fails, the files that they leave go to `tar`.
    pub(super) async fn run_steps(
        &mut self,
        job: &StepsJob,
        deadline: Duration,
        tar: &mut (dyn Write + Send),
    ) -> Result<Option<FailedStep>, SessionError> {
        const DOING: &str = "running the `run:` steps";
        phase(DOING, deadline, self.send(&Request::Steps(job.clone()))).await?;
        for command in &job.commands {
            let failure = phase(DOING, deadline, async {
                match self.receive().await? {
                    Message::StepDone => Ok(None),
                    Message::StepFailed { status, output } => Ok(Some(FailedStep {
                        command: command.clone(),
                        status,
                        output,
                    })),
                    _ => Err(GuestFailure::OutOfTurn),
                }
            });
            if let Some(failure) = failure.await? {
                return Ok(Some(failure));
            }
        }
        let files = self.receive_pieces(tar);
        phase("sending what the `run:` steps left", deadline, files).await?;
        Ok(None)
    }

    async fn receive_pieces(&mut self, into: &mut (dyn Write + Send)) -> Result<(), GuestFailure> {
        let mut total = 0;
        while total < MAX_TAR_BYTES {
            let piece = Self::read_body(&mut self.from_agent).await?;
            if piece.is_empty() {
                return Ok(());
            }
            into.write_all(&piece).map_err(GuestFailure::Unsaved)?;
            total += piece.len() as u64;
        }
        Err(GuestFailure::Unsaved(ErrorKind::FileTooLarge.into()))
    }

    async fn send(&mut self, request: &Request) -> Result<(), GuestFailure> {
        self.write(&wire::encode(request)?).await
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), GuestFailure> {
        self.to_agent
            .write_all(bytes)
            .await
            .map_err(WireError::Io)?;
        Ok(self.to_agent.flush().await.map_err(WireError::Io)?)
    }

    /// Connects the user's terminal to the guest's, until its shell ends.
    async fn relay(&mut self) -> Result<(), GuestFailure> {
        const END_OF_INPUT: &[u8] = b"\x04";
        let _raw = super::terminal::Raw::enter();
        let Self {
            from_agent,
            to_agent,
        } = self;
        let keys = async {
            tokio::io::copy(&mut tokio::io::stdin(), to_agent).await?;
            to_agent.write_all(END_OF_INPUT).await?;
            to_agent.flush().await?;
            std::future::pending().await
        };
        let screen = async {
            let mut stdout = tokio::io::stdout();
            while let Message::Screen(Some(shown)) = Self::receive_from(from_agent).await? {
                stdout
                    .write_all(&shown.0)
                    .await
                    .and(stdout.flush().await)
                    .map_err(WireError::Io)?;
            }
            Ok(())
        };
        tokio::select! {
            ended = screen => ended,
            ended = keys => io::Result::map_err(ended, |error| WireError::Io(error).into()),
        }
    }

    async fn receive(&mut self) -> Result<Message, GuestFailure> {
        Self::receive_from(&mut self.from_agent).await
    }

    async fn receive_from(from_agent: &mut R) -> Result<Message, GuestFailure> {
        match wire::decode(&Self::read_body(from_agent).await?)? {
            Message::Failed(why) => Err(GuestFailure::Failed(why)),
            message => Ok(message),
        }
    }

    async fn read_body(from_agent: &mut R) -> Result<Vec<u8>, GuestFailure> {
        let mut header = Header::default();
        from_agent
            .read_exact(&mut header)
            .await
            .map_err(WireError::Io)?;
        let mut body = vec![0; wire::body_length(header)?];
        from_agent
            .read_exact(&mut body)
            .await
            .map_err(|_| GuestFailure::Torn)?;
        Ok(body)
    }
}

async fn phase<T>(
    name: &str,
    deadline: Duration,
    work: impl Future<Output = Result<T, GuestFailure>>,
) -> Result<T, SessionError> {
    let result = timeout(deadline, work)
        .await
        .unwrap_or(Err(GuestFailure::Silent(deadline)));
    result.map_err(|failure| SessionError {
        phase: name.into(),
        failure,
    })
}

#[cfg(test)]
mod tests {
    use tokio::io;

    use super::*;

    async fn boot(from_agent: impl AsyncRead + Unpin) -> Result<(), String> {
        let mut session = Session {
            from_agent,
            to_agent: io::sink(),
        };
        session
            .ready(Duration::from_millis(20))
            .await
            .map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn an_agent_that_says_ready_has_booted() {
        assert_eq!(boot(&b"\x07\0\0\0\"ready\""[..]).await, Ok(()));
    }

    #[tokio::test]
    async fn half_a_message_and_then_silence_ends_at_the_deadline() {
        let (mut agent, host) = io::duplex(64);
        agent.write_all(b"\x07\0\0\0\"re").await.unwrap();
        let expected = "the guest did not answer within its deadline of 20ms while booting";
        assert_eq!(boot(host).await.unwrap_err(), expected);
    }

    #[tokio::test]
    async fn each_bad_answer_is_named() {
        let run = b"\x32\0\0\0{\"run\":{\"workload\":\"a\",\"outcome\":{\"failed\":\"no\"}}}";
        let answers: [(&[u8], &str); 5] = [
            (b"\x07\0\0\0\"re", "stopped in the middle"),
            (b"\xff\xff\xff\xff", "over the limit"),
            (b"\x01\0\0\0?", "malformed"),
            (b"\x14\0\0\0{\"failed\":\"no disk\"}", "gave up (no disk)"),
            (run, "out of turn"),
        ];
        for (answer, expected) in answers {
            let error = boot(answer).await.unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
