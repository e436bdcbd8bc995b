//! What all the cells of a run share.

use std::path::PathBuf;

use stackproof_images::{Cache, Pins};
use tokio::sync::Semaphore;

use crate::{
    backend::{InjectedFault, qemu::AcceleratorChoice},
    golden::Store,
    judge::Waiver,
    matrix::{Known, Timeouts},
};

#[derive(Debug)]
pub struct Pipeline {
    pub cache: Cache,
    pub goldens: Store,
    /// The lock that the run has read. It may lie among the results, and is never written over.
    pub lock_path: PathBuf,
    pub lock: Pins,
    pub out: PathBuf,
    pub timeouts: Timeouts,
    /// The memory of each guest, in MiB.
    pub memory: u32,
    /// One permit for each guest that may run at a time.
    pub guest_slots: Semaphore,
    /// How many times each cell runs.
    pub repeats: usize,
    /// Whether a VM's saved evidence is judged again, if all that made it is unchanged.
    pub reuses: bool,
    pub cold_boot: bool,
    pub accelerator: AcceleratorChoice,
    pub fault: Option<InjectedFault>,
    pub known: Vec<Known>,
    /// Whether cells that are green leave a capture too.
    pub always_capture: bool,
    /// Whether parked workloads leave core files.
    pub dumps_cores: bool,
    /// The size of a terminal to open in the guest, in place of running its workloads.
    pub terminal: Option<[u16; 2]>,
}

impl Pipeline {
    /// The failures that are expected of a profiler in a cell.
    pub(super) fn waivers(&self, cell_id: &str, profiler: &str) -> Vec<Waiver<'_>> {
        let applying = self
            .known
            .iter()
            .filter(|known| known.applies_to(cell_id, profiler));
        applying.map(Known::waiver).collect()
    }
}
