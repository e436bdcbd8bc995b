//! Takes samples of live processes.

mod batch;
mod bind;
mod binding;
mod cached;
mod copied;
mod ebpf;
mod error;
mod kept;
mod module_file;
mod native;
mod places;
mod plan;
mod ptrace;
mod record;
mod sample;
mod snapshot;
mod stopping;
mod target;
mod tracer;

pub use crate::maps::{Mapping, mappings, process_folder};
pub use crate::place::Place;
pub use ebpf::{EbpfSampler, perf_needs_admin};
pub use error::SamplerError;
pub use sample::Sample;
pub use snapshot::{Replayed, Snapshot, Threads};
pub use stopping::{StoppingSampler, sample_by_stopping, while_traced};
pub use target::Target;
pub use tracer::{Moment, Tracer};
