//! The `recipe` source.

use crate::{Cache, Platform, Result, Rootfs};

#[derive(Debug, thiserror::Error)]
#[error("this stackproof has no recipe source")]
pub struct RecipeError;

pub(crate) fn rootfs(_: &Cache, _: &str, _: &str, _: Platform) -> Result<Rootfs> {
    Err(RecipeError.into())
}

pub fn names() -> impl Iterator<Item = &'static str> {
    [].into_iter()
}
