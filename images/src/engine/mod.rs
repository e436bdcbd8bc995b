//! The Docker engine that `DOCKER_HOST` names, and what stackproof puts in it.

mod claim;
mod client;
mod error;
pub(crate) mod sources;

pub use self::claim::Claim;
pub use self::client::{Engine, block_on};
pub use self::error::{EngineError, refused};
