//! The Docker engine that the `docker` command would use, and what stackproof puts in it.

mod claim;
mod client;
mod endpoint;
mod error;
pub(crate) mod sources;

pub use self::claim::Claim;
pub use self::client::{Engine, block_on};
pub use self::error::{EngineError, refused};
