//! An interpreter together with its libc: all that a blueprint is made from.

use std::collections::BTreeSet;

use super::{error::InspectError, inspection::Inspection};
use crate::{
    Blueprint, Runtime,
    elf::{Binary, Loaded},
    eval::Image,
    extract::{Extractor, libc::Libc},
    runtime,
};

/// An interpreter and its libc, inspected together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub runtime: Runtime,
    /// Which of the files holds the interpreter.
    pub module: usize,
    /// The interpreter's facts, and those of the libc that a way uses.
    pub inspection: Inspection,
    /// The facts that a stack cannot be right without.
    pub walked: BTreeSet<String>,
    pub blueprint: Blueprint,
}

impl Program {
    /// `files` are those of one process, in the order in which they define symbols.
    pub fn of(files: &[Loaded]) -> Result<Self, InspectError> {
        let found = files.iter().enumerate().find_map(|(index, file)| {
            let binary = Binary::parse(&file.bytes).ok()?;
            Some((index, runtime::recognise(&binary)?, binary))
        });
        let (module, reader, binary) = found.ok_or(InspectError::NoInterpreter)?;
        let mut extractor = Extractor::new(&binary);
        let extracted = (reader.extract)(&mut extractor)?;
        let eval_loop = reader.description.eval_loop.find(&mut extractor);
        let mut ways = Vec::new();
        for pointer in &extracted.state_pointers {
            ways.extend(pointer.ways(&mut extractor, &Libc { files })?);
        }
        let routes = extracted.routes;
        Ok(Self {
            runtime: reader.runtime,
            module,
            inspection: Inspection {
                kind: reader.runtime.name(),
                version: Some(extracted.version),
                arch: binary.arch(),
                facts: extractor.facts,
                code: extractor.code,
            },
            walked: extractor.walked,
            blueprint: Blueprint {
                ways,
                identity: routes.identity,
                probes: routes.probes,
                innermost: routes.innermost,
                gc: routes.gc,
                gc_mask: routes.gc_mask,
                gc_facts: routes.gc_facts,
                layout: extracted.layout,
                link_base: binary.link_base(),
                eval_loop,
            },
        })
    }
}

pub fn holds_interpreter(bytes: &[u8]) -> bool {
    Binary::parse(bytes).is_ok_and(|binary| runtime::recognise(&binary).is_some())
}

/// Whether [`Program::of`] has a use for this file: it holds an interpreter, or a part of a libc.
pub fn is_part_of_program(bytes: &[u8]) -> bool {
    Binary::parse(bytes)
        .is_ok_and(|binary| runtime::recognise(&binary).is_some() || Libc::includes(&binary))
}
