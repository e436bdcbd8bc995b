//! The conversation between the orchestrator and the agent.
//!
//! A message is its length, as four little-endian bytes, and then that much JSON. The agent
//! says [`Message::Ready`] and is sent [`Request::Job`]. It answers with
//! [`Message::Guest`] and one [`Message::Run`] for each workload. If the job has a whole-system
//! profiler, [`Message::Recordings`] follows. Then the agent waits to be hung up on.
//!
//! Before its job a VM may be sent [`Request::Daemon`], which it answers with [`Message::DaemonStarted`]
//! and another `Ready`.
//!
//! A VM may be sent [`Request::Steps`] instead. The agent then says [`Message::StepDone`] after each
//! step, and sends the root filesystem as a tar file in pieces. A piece has a header like a
//! message's, and an empty one is the last.

use std::{
    io::{self, Read, Write},
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use stackproof_profiler::Blob;

use crate::{
    evidence::{GuestIdentity, WorkloadRun},
    job::Job,
    steps::StepsJob,
    subject::SubjectOutput,
};

/// The name of the virtio-serial port in a VM.
pub const PORT: &str = "stackproof";

/// The agent's argument in a container, where it talks on its standard input and output.
pub const IN_CONTAINER: &str = "--container";

const MAX_BYTES: usize = 32 << 20;

pub type Header = [u8; 4];

/// What the orchestrator says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// A guest that was restored sets its clock to this time since 1970, and says `Ready` again.
    Wake(Duration),
    /// The job has one subject, which the agent starts now. Its program follows, unframed.
    Daemon {
        job: Box<Job>,
        program_bytes: u64,
    },
    Job(Box<Job>),
    Steps(StepsJob),
}

/// What the agent says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Message {
    Ready,
    /// This stands in place of `Ready` where the
    /// host lets a container sample only with `CAP_SYS_ADMIN`.
    NeedsAdmin,
    /// Whether the daemon became ready. If not, the job's evidence will say why.
    DaemonStarted(bool),
    Guest(GuestIdentity),
    Run(WorkloadRun),
    Recordings(Vec<SubjectOutput>),
    /// What a terminal shows, or nothing once its shell has ended. The keys travel the other way,
    /// unframed.
    Screen(Option<Blob>),
    StepDone,
    /// A step has ended badly, with this at the end of its output. No other step runs.
    StepFailed {
        status: i32,
        output: String,
    },
    /// The agent cannot go on, for a reason that says nothing of the profiler.
    Failed(String),
}

#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("a message of {0} bytes is over the limit of {MAX_BYTES}")]
    TooLong(usize),
    #[error("a message is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Sends all that is written to it as pieces.
#[derive(Debug)]
pub struct Pieces<W>(pub W);

impl<W: Write> Pieces<W> {
    pub fn finish(mut self) -> io::Result<()> {
        self.0.write_all(&Header::default())
    }
}

impl<W: Write> Write for Pieces<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(MAX_BYTES)];
        if !piece.is_empty() {
            self.0.write_all(&(piece.len() as u32).to_le_bytes())?;
            self.0.write_all(piece)?;
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A message with its header.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, WireError> {
    let body = serde_json::to_vec(message)?;
    let header = (within_limit(body.len())? as u32).to_le_bytes();
    Ok([&header, body.as_slice()].concat())
}

/// The length of the body that follows a header.
pub fn body_length(header: Header) -> Result<usize, WireError> {
    within_limit(u32::from_le_bytes(header) as usize)
}

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, WireError> {
    Ok(serde_json::from_slice(body)?)
}

pub fn send(to: &mut impl Write, message: &impl Serialize) -> Result<(), WireError> {
    to.write_all(&encode(message)?)?;
    Ok(to.flush()?)
}

pub fn receive<T: DeserializeOwned>(from: &mut impl Read) -> Result<T, WireError> {
    let mut header = Header::default();
    from.read_exact(&mut header)?;
    let mut body = vec![0; body_length(header)?];
    from.read_exact(&mut body)?;
    decode(&body)
}

fn within_limit(length: usize) -> Result<usize, WireError> {
    if length <= MAX_BYTES {
        Ok(length)
    } else {
        Err(WireError::TooLong(length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(mut bytes: &[u8]) -> Result<Message, WireError> {
        receive(&mut bytes)
    }

    #[test]
    fn a_message_is_its_length_and_its_json() {
        assert_eq!(encode(&Message::Ready).unwrap(), b"\x07\0\0\0\"ready\"");
    }

    #[test]
    fn messages_are_read_one_at_a_time() {
        let mut stream: &[u8] = b"\x07\0\0\0\"ready\"\x0f\0\0\0{\"failed\":\"no\"}";
        assert_eq!(receive::<Message>(&mut stream).unwrap(), Message::Ready);
        assert_eq!(
            receive::<Message>(&mut stream).unwrap(),
            Message::Failed("no".into())
        );
    }

    #[test]
    fn a_message_torn_anywhere_is_an_error() {
        let whole = b"\x07\0\0\0\"ready\"";
        for end in 0..whole.len() {
            assert!(
                matches!(read(&whole[..end]), Err(WireError::Io(_))),
                "cut at {end}"
            );
        }
    }

    #[test]
    fn console_text_is_refused_before_room_is_made_for_it() {
        assert!(matches!(
            read(b"Kernel panic"),
            Err(WireError::TooLong(0x6e72_654b))
        ));
    }

    #[test]
    fn the_limit_is_32_mebibytes() {
        assert_eq!(body_length([0, 0, 0, 2]).unwrap(), 33_554_432);
        assert!(matches!(
            body_length([1, 0, 0, 2]),
            Err(WireError::TooLong(33_554_433))
        ));
    }

    #[test]
    fn a_body_that_is_no_message_is_an_error() {
        assert!(matches!(
            read(b"\x02\0\0\0{}"),
            Err(WireError::Malformed(_))
        ));
    }
}
