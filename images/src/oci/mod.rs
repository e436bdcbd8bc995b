//! The `image` source.

#[derive(Debug, thiserror::Error)]
#[error("this stackproof cannot read images")]
pub struct OciError;
