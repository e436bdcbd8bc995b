//! The tools with which a reader finds its facts in a binary. Nothing here knows any reader.

mod description;
mod error;
mod eval_loop;
mod extractor;
mod handlers;
pub(crate) mod libc;
mod references;
pub(crate) mod table;
mod values;
mod ways;

pub use description::TrueValue;
pub(crate) use description::{Description, Extracted, Planned, Routes};
pub use error::ExtractError;
pub(crate) use eval_loop::EvalLoop;
pub use extractor::CodeLayout;
pub(crate) use extractor::{Answer, Extractor, Probe, Question, ask};
pub(crate) use values::Values;
pub(crate) use ways::{StatePointer, Storage, TLS_MODELS, ThreadLocal};
