//! The facts of one file on its own.

use super::{
    error::InspectError,
    unusable::{debug_only, unexported},
};
use crate::{
    Arch, Facts,
    elf::Binary,
    eval::Image,
    extract::{CodeLayout, Extractor, Values, libc},
    kernel,
    runtime::{self, Extraction},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inspection {
    /// What the file is: the name of a runtime, `glibc`, `musl` or `linux`.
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
    if let Some(error) = debug_only(bytes) {
        return Err(error);
    }
    let binary = Binary::parse(bytes)?;
    let mut extractor = Extractor::new(&binary);
    let (kind, version) = match runtime::recognise(&binary) {
        Some(reader) => {
            let version = match reader.extraction {
                Extraction::WithPlan(_, extract) => {
                    let extracted = extract(&mut extractor)?;
                    // Facts from which nothing can be planned are as bad as none.
                    (extracted.plan)(Values::of(&extractor.facts))?;
                    // The search adds the loop's parts to the code layout.
                    reader.description.eval_loop.find(&mut extractor);
                    extracted.version
                }
                Extraction::FactsAlone(extract) => extract(&mut extractor)?,
            };
            (reader.name, Some(version))
        }
        None => {
            let neither = || unexported(bytes).unwrap_or(InspectError::NoInterpreter);
            let libc = libc::extract(&mut extractor)?.ok_or_else(neither)?;
            (libc.name, libc.version)
        }
    };
    Ok(Inspection {
        kind,
        version,
        arch: binary.arch(),
        facts: extractor.facts,
        code: extractor.code,
    })
}
