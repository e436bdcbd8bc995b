//! Reads MOJO, Austin's binary format.
//!
//! It is a stream of events, each a byte and its fields. A `STACK` event begins a sample. Strings
//! and frames are defined once for each process, and are then referred to by their keys.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use stackproof_profiler::{Frame, Stack};

use super::{budget::Budget, dialect::UnknownDialect};
use crate::judge::Sample;

pub(super) const MAGIC: &[u8] = b"MOJ";
const NEWEST_VERSION: i128 = 4;

const METADATA: u8 = 1;
const STACK: u8 = 2;
const FRAME: u8 = 3;
const INVALID_FRAME: u8 = 4;
const FRAME_KEY: u8 = 5;
const KERNEL_FRAME: u8 = 6;
const COLLECTING: u8 = 7;
const IDLE: u8 = 8;
const TIME: u8 = 9;
const MEMORY: u8 = 10;
const STRING: u8 = 11;
const STRING_KEY: u8 = 12;
/// The thread's last sample gives the outer frames of this one.
const STACK_REPEATS: u8 = 13;

/// A string with this key needs no definition.
const UNKNOWN_STRING: i128 = 1;

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Sample>> {
    let mut stream = Stream(&bytes[MAGIC.len()..]);
    let version = stream.number()?;
    if !(1..=NEWEST_VERSION).contains(&version) {
        let what = format!(
            "it is in version {version} of Austin's format, and {NEWEST_VERSION} is the newest that is read"
        );
        bail!(UnknownDialect { what });
    }
    let mut profile = Profile {
        version,
        ..Profile::default()
    };
    while let Ok(event) = stream.byte() {
        let offset = bytes.len() - stream.0.len() - 1;
        let added = profile.add(event, &mut stream);
        added.with_context(|| format!("at byte {offset}"))?;
    }
    Ok(profile.samples)
}

struct Stream<'a>(&'a [u8]);

impl Stream<'_> {
    fn byte(&mut self) -> Result<u8> {
        let byte = self.0.split_off_first();
        byte.copied().context("it ends within an event")
    }

    /// The first byte has a sign and six bits, and each further byte seven.
    fn number(&mut self) -> Result<i128> {
        let first = self.byte()?;
        let mut value = i128::from(first & 0x3f);
        let mut byte = first;
        for shift in (6..=69).step_by(7) {
            if byte & 0x80 == 0 {
                return Ok(if first & 0x40 == 0 { value } else { -value });
            }
            byte = self.byte()?;
            value |= i128::from(byte & 0x7f) << shift;
        }
        bail!("a number has more than 64 bits")
    }

    fn text(&mut self) -> Result<String> {
        let end = self.0.iter().position(|&byte| byte == 0);
        let (text, rest) = self.0.split_at(end.context("it ends within a string")?);
        self.0 = &rest[1..];
        Ok(String::from_utf8_lossy(text).into())
    }
}

#[derive(Default)]
struct Profile {
    version: i128,
    budget: Budget,
    samples: Vec<Sample>,
    /// The process of the current sample, which keys are relative to.
    pid: i128,
    strings: HashMap<(i128, i128), String>,
    frames: HashMap<(i128, i128), Frame>,
    /// The index of each thread's latest sample.
    latest: HashMap<(i128, String), usize>,
    /// The index of the sample before the current one, of the same thread.
    previous: Option<usize>,
}

impl Profile {
    fn add(&mut self, event: u8, stream: &mut Stream<'_>) -> Result<()> {
        match event {
            METADATA => _ = (stream.text()?, stream.text()?),
            STACK => self.begin_sample(stream)?,
            FRAME => self.define_frame(stream)?,
            INVALID_FRAME => self.push(&Frame::named(Stack::UNREADABLE))?,
            FRAME_KEY => {
                let key = stream.number()?;
                let frame = self.frames.get(&(self.pid, key)).cloned();
                self.push(&frame.with_context(|| format!("it has no frame {key}"))?)?;
            }
            KERNEL_FRAME => _ = stream.text()?,
            COLLECTING | IDLE => {}
            TIME | MEMORY | STRING_KEY => _ = stream.number()?,
            STRING => {
                _ = self
                    .strings
                    .insert((self.pid, stream.number()?), stream.text()?)
            }
            STACK_REPEATS => self.repeat_stack()?,
            _ => bail!(UnknownDialect {
                what: format!("its event {event} is not understood"),
            }),
        }
        Ok(())
    }

    fn begin_sample(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        self.pid = stream.number()?;
        if self.version >= 3 {
            let _interpreter = stream.number()?;
        }
        let thread = (self.pid, stream.text()?);
        self.previous = self.latest.insert(thread, self.samples.len());
        // A sample with no frames has to count against the budget too.
        self.budget.frame("", None, 0)?;
        self.samples.push(Sample {
            pid: self.pid.try_into().ok(),
            ..Sample::of_frames(Vec::new(), 1)
        });
        Ok(())
    }

    fn define_frame(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        let key = stream.number()?;
        let file = self.string(stream.number()?)?;
        let function = self.string(stream.number()?)?;
        let line = stream.number()?.try_into().unwrap_or(0);
        if self.version >= 2 {
            let _last_line_and_columns = (stream.number()?, stream.number()?, stream.number()?);
        }
        let frame = self.budget.frame(&function, Some(&file), line)?;
        self.frames.insert((self.pid, key), frame);
        Ok(())
    }

    fn string(&self, key: i128) -> Result<String> {
        match self.strings.get(&(self.pid, key)) {
            Some(text) => Ok(text.clone()),
            None if key == UNKNOWN_STRING => Ok("<unknown>".into()),
            None => bail!("it has no string {key}"),
        }
    }

    fn push(&mut self, frame: &Frame) -> Result<()> {
        let line = frame.line.try_into().unwrap_or(0);
        let frame = self
            .budget
            .frame(&frame.function, frame.file.as_deref(), line)?;
        let sample = self.samples.last_mut().context("a frame is of no sample")?;
        sample.stack.frames.push(frame);
        Ok(())
    }

    fn repeat_stack(&mut self) -> Result<()> {
        let previous = self
            .previous
            .map(|index| self.samples[index].stack.frames.clone());
        let sample = self.samples.last_mut().context("it repeats no sample")?;
        let inner = std::mem::take(&mut sample.stack.frames);
        let mut frames = previous.iter().flatten().chain(&inner);
        frames.try_for_each(|frame| self.push(frame))
    }
}
