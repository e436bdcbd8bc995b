//! Finds a binary's facts, and plans how to sample the program that it is part of.

mod error;
mod eval_loop;
mod file_truth;
pub(crate) mod findings;
mod libc;
mod program;
pub(crate) mod table;
pub(crate) mod ways;

use std::collections::BTreeMap;

pub use crate::elf::{ElfError, Loaded, Root, arch_of, read_file, strip};
pub use crate::eval::{Decoding, decode};
pub use error::InspectError;
pub use file_truth::{FileTruth, TrueValue, watch};
pub use program::{
    Dependencies, Program, dependencies, holds_interpreter, is_part_of_program, loaded_files,
};

use crate::{Arch, Facts, Runtime, cpython, elf::Binary, eval::Image, kernel, ruby};
pub(crate) use eval_loop::EvalLoop;
use findings::Findings;

/// The masked instructions of each function that was decoded for a fact, and how the eval loop is split.
pub type CodeLayout = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inspection {
    /// `cpython`, `ruby`, `glibc`, `musl` or `linux`.
    pub kind: &'static str,
    pub version: Option<String>,
    pub arch: Arch,
    pub facts: Facts,
    pub code: CodeLayout,
}

/// The facts of an interpreter, a libc or an uncompressed kernel.
pub fn inspect(bytes: &[u8]) -> Result<Inspection, InspectError> {
    if let Some(arch) = kernel::arch_of(bytes) {
        let facts = [(
            kernel::TPBASE.into(),
            kernel::tpbase(kernel::btf_of(bytes)?, arch)?,
        )]
        .into();
        return Ok(Inspection {
            kind: "linux",
            version: kernel::release_of(bytes),
            arch,
            facts,
            code: [].into(),
        });
    }
    let binary = Binary::parse(bytes)?;
    let mut findings = Findings::new(&binary);
    let (kind, version) = match runtime_of(&binary) {
        Some(runtime) => (runtime.name(), Some(draft(runtime, &mut findings)?.version)),
        None => libc::inspect(&mut findings)?,
    };
    Ok(Inspection {
        kind,
        version,
        arch: binary.arch(),
        facts: findings.facts,
        code: findings.code,
    })
}

/// An interpreter is known by what it exports, never by its name.
fn runtime_of(binary: &Binary<'_>) -> Option<Runtime> {
    Runtime::INTERPRETED
        .into_iter()
        .find(|&runtime| binary.export(description(runtime).marker).is_some())
}

/// What the inspection needs to know of a runtime.
pub(crate) struct Description {
    /// A function that only the file with the interpreter in it defines.
    pub marker: &'static str,
    pub fields: &'static [table::Field],
    pub draft: fn(&mut Findings<'_>) -> Result<ways::Draft, InspectError>,
    pub eval_loop: EvalLoop,
    /// The fact that holds the thread-local's offset, and that variable's names, the preferred one first.
    pub thread_local: (&'static str, &'static [&'static str]),
    /// The facts that the file also states of itself.
    pub self_description: fn(&Binary<'_>) -> Vec<(&'static str, i64)>,
}

fn description(runtime: Runtime) -> &'static Description {
    match runtime {
        Runtime::Cpython => &cpython::facts::DESCRIPTION,
        Runtime::Ruby => &ruby::facts::DESCRIPTION,
        Runtime::Native => unreachable!("`runtime_of` finds only interpreters"),
    }
}

fn draft(runtime: Runtime, findings: &mut Findings<'_>) -> Result<ways::Draft, InspectError> {
    let description = description(runtime);
    let mut draft = (description.draft)(findings)?;
    draft.blueprint.eval_loop = description.eval_loop.find(findings);
    Ok(draft)
}
