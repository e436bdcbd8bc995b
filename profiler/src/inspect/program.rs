//! An interpreter together with its libc: all that a blueprint is made from.

use super::{
    error::InspectError,
    inspection::Inspection,
    mutants::{Mutant, mutants},
    unusable::unexported,
};
use crate::{
    Blueprint, Runtime,
    elf::{Binary, Loaded},
    eval::Image,
    extract::{ExtractError, Extractor, Values, libc::Libc},
    runtime::{self, Extraction},
};

/// An interpreter and its libc, inspected together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub runtime: Runtime,
    /// Which of the files holds the interpreter.
    pub module: usize,
    /// The interpreter's facts, and those of the libc that a way uses.
    pub inspection: Inspection,
    pub blueprint: Blueprint,
    /// Some wrong values of each fact. A fact is confirmed only if all of them are caught.
    pub mutants: Vec<Mutant>,
}

impl Program {
    /// `files` are those of one process, in the order in which they define symbols.
    pub fn of(files: &[Loaded]) -> Result<Self, InspectError> {
        let found = files.iter().enumerate().find_map(|(index, file)| {
            let binary = Binary::parse(&file.bytes).ok()?;
            Some((index, runtime::recognise(&binary)?, binary))
        });
        let (module, reader, binary) = found.ok_or(InspectError::NoInterpreter)?;
        let Extraction::WithPlan(runtime, extract) = reader.extraction else {
            return Err(InspectError::Unread(reader.description.title));
        };
        let mut extractor = Extractor::new(&binary);
        let extracted = extract(&mut extractor)?;
        let eval_loop = reader.description.eval_loop.find(&mut extractor);
        for pointer in (extracted.plan)(Values::of(&extractor.facts))?.state_pointers {
            pointer.record_libc(&mut extractor, &Libc { files })?;
        }
        let plan = |values: Values<'_>| {
            let planned = (extracted.plan)(values)?;
            let mut ways = Vec::new();
            for pointer in &planned.state_pointers {
                ways.extend(pointer.ways(values)?);
            }
            let routes = planned.routes;
            Ok::<_, ExtractError>(Blueprint {
                ways,
                identity: routes.identity,
                probes: routes.probes,
                innermost: routes.innermost,
                gc: routes.gc,
                gc_mask: routes.gc_mask,
                lock: routes.lock,
                layout: planned.layout,
                link_base: binary.link_base(),
                eval_loop: eval_loop.parts.clone(),
                handlers: eval_loop.handlers.clone(),
            })
        };
        let blueprint = plan(Values::of(&extractor.facts))?;
        let mutants = mutants(&extractor.facts, |values| plan(values).ok());
        Ok(Self {
            runtime,
            module,
            inspection: Inspection {
                kind: reader.name,
                version: Some(extracted.version),
                arch: binary.arch(),
                facts: extractor.facts,
                code: extractor.code,
            },
            blueprint,
            mutants,
        })
    }
}

pub fn holds_interpreter(bytes: &[u8]) -> bool {
    runtime_in(bytes).is_some()
}

/// The name of the runtime whose interpreter the file holds.
pub fn runtime_in(bytes: &[u8]) -> Option<&'static str> {
    Some(runtime::recognise(&Binary::parse(bytes).ok()?)?.name)
}

/// What use [`Program::of`] has for a file.
#[derive(Debug)]
pub enum Role {
    Interpreter,
    /// The file is a libc, or one of the parts of one.
    Libc,
    /// The file holds an interpreter, and this is why it has no facts.
    Unusable(InspectError),
    Other,
}

impl Role {
    pub fn of(bytes: &[u8]) -> Self {
        let other = || unexported(bytes).map_or(Self::Other, Self::Unusable);
        let Ok(binary) = Binary::parse(bytes) else {
            return other();
        };
        match runtime::recognise(&binary) {
            Some(reader) if matches!(reader.extraction, Extraction::FactsAlone(_)) => {
                Self::Unusable(InspectError::Unread(reader.description.title))
            }
            Some(_) => Self::Interpreter,
            None if Libc::includes(&binary) => Self::Libc,
            None => other(),
        }
    }
}
