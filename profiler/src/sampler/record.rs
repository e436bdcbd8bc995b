//! The records that the eBPF program writes to its buffer.

use bytemuck::{Pod, Zeroable};

use super::sample::RawSample;
use crate::frame::{Ending, Walked};

/// `enum record` in `bpf/sample.h`, which is the first word of each record.
const NATIVE: u64 = 1;

pub(super) enum Record<'a> {
    Interpreted {
        pid: u32,
        raw: RawSample,
        /// These are the objects that name the frames.
        copies: &'a [u8],
    },
    /// The rest of `struct native` in `bpf/native.h`.
    Native(&'a [u8]),
}

/// `struct sample` in `bpf/sample.h`, between its kind and its copies.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    tid: u32,
    pid: u32,
    thread_state: u64,
    user_ip: u64,
    in_kernel: u8,
    in_gc: u8,
    ending: u8,
    unused: u8,
    count: u32,
    copied: u64,
}

impl<'a> Record<'a> {
    pub(super) fn parse(record: &'a [u8]) -> Option<Self> {
        let (kind, rest) = record.split_first_chunk()?;
        if u64::from_le_bytes(*kind) == NATIVE {
            return Some(Self::Native(rest));
        }
        let (header, rest) = rest.split_at_checked(size_of::<Header>())?;
        let header: Header = bytemuck::pod_read_unaligned(header);
        let (copies, frames) = rest.split_at_checked(header.copied as usize)?;
        let endings = [Ending::Whole, Ending::Cut, Ending::Broken];
        let raw = RawSample {
            tid: header.tid,
            thread_state: header.thread_state,
            user_ip: header.user_ip,
            in_kernel: header.in_kernel != 0,
            in_gc: header.in_gc != 0,
            walked: Walked {
                frames: bytemuck::try_cast_slice(frames).ok()?.to_vec(),
                ending: *endings.get(usize::from(header.ending))?,
            },
        };
        Some(Self::Interpreted {
            pid: header.pid,
            raw,
            copies,
        })
    }
}
