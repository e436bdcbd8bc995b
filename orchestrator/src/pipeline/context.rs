//! What every step of one cell works with.

use std::time::Duration;

use anyhow::{Context, Result};
use stackproof_images::{Cache, Package};
use tokio::sync::Semaphore;

use super::{saved_evidence::SavedEvidence, settings::Pipeline, supply::Supply};
use crate::{
    matrix::Cell,
    output::Phase,
    results::{CellFolder, Provenance},
};

pub(super) struct CellContext<'a> {
    pub pipeline: &'a Pipeline,
    pub cell: &'a Cell,
    /// The run's cache, with a journal of what this cell alone resolved.
    pub cache: Cache,
    pub folder: CellFolder,
    pub phase: &'a Phase,
    pub provenance: Provenance,
    /// Where the evidence of its guest is kept.
    pub saved_evidence: Option<SavedEvidence>,
    /// How long the cell waited for a free guest.
    pub waited: Duration,
}

impl<'a> CellContext<'a> {
    pub fn new(
        pipeline: &'a Pipeline,
        cell: &'a Cell,
        folder: CellFolder,
        phase: &'a Phase,
    ) -> Self {
        Self {
            pipeline,
            cell,
            cache: pipeline.cache.with_new_journal(),
            folder,
            phase,
            provenance: Provenance::default(),
            saved_evidence: None,
            waited: Duration::ZERO,
        }
    }

    pub fn supply(&self) -> Supply {
        Supply::of(self.cell, self.pipeline.accelerator)
    }

    /// Runs `work` on another thread, so that the other cells' guests are still heard.
    pub async fn blocking<T: Send + 'static, E: Into<anyhow::Error> + Send + 'static>(
        &self,
        doing: &str,
        work: impl FnOnce(&Cache) -> Result<T, E> + Send + 'static,
    ) -> Result<T> {
        self.phase.enter(doing);
        let cache = self.cache.clone();
        let done = tokio::task::spawn_blocking(move || work(&cache)).await;
        done.with_context(|| format!("stackproof itself broke while {doing}"))?
            .map_err(Into::into)
    }

    /// A survey holds whole binaries and their DWARF in memory, so only one runs at a time.
    pub async fn surveying<T: Send + 'static, E: Into<anyhow::Error> + Send + 'static>(
        &self,
        doing: &str,
        work: impl FnOnce() -> Result<T, E> + Send + 'static,
    ) -> Result<T> {
        static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);
        let _permit = ONE_AT_A_TIME.acquire().await;
        self.blocking(doing, |_| work()).await
    }

    pub fn note_packages(&mut self, packages: &[Package]) {
        for Package { name, version, .. } in packages {
            self.provenance
                .packages
                .insert(name.clone(), version.clone());
        }
    }
}
