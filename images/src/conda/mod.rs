//! The `conda` source.

use crate::{Cache, Platform, Result, Rootfs};

#[derive(Debug, thiserror::Error)]
#[error("this stackproof has no conda source")]
pub struct CondaError;

pub(crate) fn add(_: &Cache, _: Rootfs, _: &[String], _: Platform) -> Result<Rootfs> {
    Err(CondaError.into())
}
