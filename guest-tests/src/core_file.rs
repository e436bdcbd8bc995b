//! A core file of a parked process, as it travels from the guest.

use std::{collections::BTreeSet, ops::Range, path::PathBuf};

use serde::{Deserialize, Serialize};
use stackproof_profiler::Blob;

use crate::truth::Thread;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoreFile {
    pub pid: u32,
    pub executable: PathBuf,
    /// The files that the process had mapped.
    pub mapped: BTreeSet<PathBuf>,
    /// The process's parked threads, with their own backtraces.
    pub threads: Vec<Thread>,
    pub size: u64,
    /// The parts of the file that are no holes. Most of a core is memory that was never touched.
    pub extents: Vec<Range<u64>>,
    /// The bytes of those parts, one after the other, in gzip.
    pub data: Blob,
}
