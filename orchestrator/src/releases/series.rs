//! Reads releases one after another, with a sign of progress, until a signal comes.

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use stackproof_images::Cache;
use stackproof_profiler::inspect::InspectError;
use tokio::{runtime, task};

use super::{
    reading::{Reading, Wish},
    release::Release,
};
use crate::{interrupts::Interrupts, output::warn, survey::file::Uninspectable, verdict::Exit};

/// Hands each release's reading to `take`, which may print. Gives [`Exit::Interrupted`] if a signal
/// cut that short.
pub fn read_each(
    releases: &[Release],
    cache: &Cache,
    wish: &Wish,
    mut take: impl FnMut(&Release, Result<Reading>),
) -> Result<Exit> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed}  reading {msg}")?;
    let bar = ProgressBar::new(releases.len() as u64).with_style(style);
    let runtime = runtime::Builder::new_current_thread().enable_io().build()?;
    let exit = runtime.block_on(async {
        let mut interrupts = Interrupts::listen()?;
        for (number, release) in (1..).zip(releases) {
            bar.set_message(release.label.clone());
            if bar.is_hidden() {
                warn(format!(
                    "[{number}/{}] reading {}",
                    releases.len(),
                    release.label
                ));
            }
            let (own, cache, wish) = (release.clone(), cache.clone(), wish.clone());
            let read = task::spawn_blocking(move || Reading::of_release(&own, &cache, &wish));
            let reading = tokio::select! {
                biased;
                () = interrupts.next() => return Ok(Exit::Interrupted),
                reading = read => reading?,
            };
            bar.suspend(|| take(release, reading));
            bar.inc(1);
        }
        Ok(Exit::Success)
    });
    bar.finish_and_clear();
    // A download cannot be cancelled, and the cache ignores what it leaves half done.
    runtime.shutdown_background();
    exit
}

/// How a command ends after it could not read a release.
pub fn exit_after(error: &anyhow::Error) -> Exit {
    match error
        .downcast_ref::<Uninspectable>()
        .map(|file| &file.error)
    {
        Some(InspectError::TooOld { .. }) => Exit::Success,
        Some(error) if !error.is_wrong_file() => Exit::Failed,
        _ => Exit::Untested,
    }
}
