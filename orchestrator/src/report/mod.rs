//! A run's results for people and for CI: one HTML page, JUnit, and Markdown.

mod baseline;
mod flame;
mod grid;
mod html;
mod junit;
mod markdown;
mod scoreboard;
mod troubles;

use std::path::Path;

use anyhow::Result;
pub use baseline::{CellChange, since};

use crate::results::{self, Results};

pub const HTML: &str = "report.html";

/// `changes` are those since a baseline, if one was given.
pub fn write(results: &Results, changes: Option<&[CellChange]>, out: &Path) -> Result<()> {
    results::write(&out.join(HTML), html::page(results, changes)?.as_bytes())?;
    results::write(&out.join("junit.xml"), junit::document(results)?.as_bytes())?;
    results::write(
        &out.join("summary.md"),
        markdown::summary(results, changes).as_bytes(),
    )
}
