//! One cell from start to end: root filesystem, survey, guest, judge, files.
//!
//! `cell` gives the verdict and writes the files. It makes one `attempt`, or two after a fault of
//! the machine. An attempt fetches and surveys the build, has `guest` run the job, and judges the
//! evidence. All of them work through a `context`.

mod attempt;
mod capture;
mod cell;
mod context;
mod cores;
mod guest;
mod job;
mod mutants;
mod native_run;
mod programs;
mod repeats;
mod saved_evidence;
mod settings;
mod subjects;
mod supply;
mod sysroot;
mod visit;

pub use capture::Capture;
pub use settings::Pipeline;
pub use supply::Supply;
