//! What the orchestrator asks of the agent.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use stackproof_profiler::{Blob, Blueprint, Runtime, hooks::Patch};

use crate::{External, Workload};

/// Every path is the guest's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub command: PathBuf,
    pub env: BTreeMap<String, String>,
    /// The ELF file that holds the interpreter: the command itself, or a library that it loads.
    pub module: PathBuf,
    pub runtime: Runtime,
    /// Without one, stackproof's own profiler reads no interpreter.
    pub blueprint: Option<Blueprint>,
    /// [`Workload::BRIDGE`]
    pub bridge: Blob,
    /// Whether it takes native samples of the workloads that are unwound.
    pub unwinds: bool,
    pub patches: Vec<Patch>,
    pub externals: Vec<External>,
    /// Opens a terminal of this many rows and columns, and runs no workload.
    pub terminal: Option<[u16; 2]>,
    /// `None` has the agent read it from the running kernel's BTF.
    pub tpbase: Option<u64>,
    pub workloads: Vec<Workload>,
    /// Samples for each second of processor time. At 0 the clock never fires.
    pub hertz: u32,
    /// Has the kernel's verifier refuse the sampler, to show that this is caught.
    pub provoke_verifier: bool,
    /// How long a workload may take to park.
    pub patience: Duration,
}

impl Job {
    /// A job that runs every built-in workload, in an empty environment.
    pub fn new(
        runtime: Runtime,
        command: PathBuf,
        module: PathBuf,
        blueprint: Option<Blueprint>,
    ) -> Self {
        Self {
            command,
            env: BTreeMap::new(),
            module,
            runtime,
            blueprint,
            bridge: Blob::default(),
            unwinds: false,
            patches: Vec::new(),
            externals: Vec::new(),
            terminal: None,
            tpbase: None,
            workloads: Workload::built_in(runtime),
            // A prime, so that the clock keeps step with no timer of the interpreter's.
            hertz: 997,
            provoke_verifier: false,
            patience: Duration::from_secs(60),
        }
    }
}
