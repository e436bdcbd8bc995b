//! The programs that are profiled, and where they lie in a guest.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stackproof_profiler::Runtime;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workload {
    pub name: String,
    pub source: String,
}

impl Workload {
    /// The same in every guest, because the paths show in stacks.
    pub const FOLDER: &str = "/stackproof";

    pub fn built_in(runtime: Runtime) -> Vec<Self> {
        let (chain, threads) = match runtime {
            Runtime::Cpython => (
                include_str!("../workloads/cpython/chain.py"),
                include_str!("../workloads/cpython/threads.py"),
            ),
            Runtime::Ruby => {
                (include_str!("../workloads/ruby/chain.rb"), include_str!("../workloads/ruby/threads.rb"))
            }
        };
        vec![Self::new("chain", chain), Self::new("threads", threads)]
    }

    /// The library that gives workloads their `park`.
    pub fn support(runtime: Runtime) -> Self {
        let source = match runtime {
            Runtime::Cpython => include_str!("../workloads/cpython/stackproof.py"),
            Runtime::Ruby => include_str!("../workloads/ruby/stackproof.rb"),
        };
        Self::new("stackproof", source)
    }

    /// How many of a blueprint's ways this workload is sampled by. Only `chain` takes them
    /// all, because some ways know of just one thread.
    pub fn ways_to_try(&self, offered: usize) -> usize {
        if self.name == "chain" { offered } else { offered.min(1) }
    }

    /// Its file in the guest.
    pub fn path(&self, runtime: Runtime) -> PathBuf {
        let extension = match runtime {
            Runtime::Cpython => "py",
            Runtime::Ruby => "rb",
        };
        format!("{}/{}.{extension}", Self::FOLDER, self.name).into()
    }

    fn new(name: &str, source: &str) -> Self {
        Self { name: name.into(), source: source.into() }
    }
}
