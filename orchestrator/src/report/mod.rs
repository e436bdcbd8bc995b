//! A run's results for people and for CI: one HTML page, JUnit, and Markdown.

mod baseline;
mod flame;
mod grid;
mod headline;
mod history;
mod html;
mod junit;
mod markdown;
mod past;
mod scoreboard;
mod troubles;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
pub use baseline::{CellChange, since};
pub use history::History;
pub use past::Past;

use crate::results::{self, Results};

pub const HTML: &str = "report.html";
const JUNIT: &str = "junit.xml";
const MARKDOWN: &str = "summary.md";

pub fn files(out: &Path) -> [PathBuf; 3] {
    [HTML, JUNIT, MARKDOWN].map(|name| out.join(name))
}

pub fn write(results: &Results, past: &Past, out: &Path) -> Result<()> {
    results::write(&out.join(HTML), html::page(results, past)?.as_bytes())?;
    results::write(&out.join(JUNIT), junit::document(results)?.as_bytes())?;
    results::write(
        &out.join(MARKDOWN),
        markdown::summary(results, past).as_bytes(),
    )
}

/// After an error that left no results, CI would read an earlier run's green `junit.xml` as this
/// run's. So that file, and no other, is replaced by one that holds the error.
pub fn note_error(error: &anyhow::Error, out: &Path) {
    let path = out.join(JUNIT);
    if path.is_file()
        && fs::read_to_string(&path).is_ok_and(|text| junit::is_ours(&text))
        && let Ok(document) = junit::of_error(&format!("{error:#}"))
    {
        // The command is about to report the first error, which matters more.
        let _ = results::write(&path, document.as_bytes());
    }
}
