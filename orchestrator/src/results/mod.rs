//! What a run leaves behind: `results.json`, and a folder for each cell.

mod aspects;
mod cell;
mod checkpoints;
mod folder;
mod gate;
mod merge;
mod occasion;
mod outcome;
mod run;

pub use cell::{CellResult, ProfilerResult, Provenance, Repeats};
pub use checkpoints::Checkpoints;
pub use folder::{CellFolder, write, write_json};
pub use merge::Shards;
pub use occasion::shown_time;
pub use run::{LeftOut, Results, RunInfo};
