//! Finds all the code of an eval loop without symbols: its hot part, `.cold` parts and handlers.

use std::{collections::BTreeMap, ops::Range};

use super::{
    extractor::Extractor,
    handlers,
    references::{Sweeper, code_pointer, dispatch_table},
};
use crate::elf::{Binary, UnwindTable};

/// A bytecode interpreter dispatches through a table of about this many addresses.
const DISPATCH_ENTRIES: Range<usize> = 150..300;
const MAX_PARTS: usize = 1024;

/// How a runtime's eval loop is named.
pub(crate) struct EvalLoop {
    /// The loop's symbol. Where it is not exported, the function with the largest dispatch table is
    /// taken.
    pub function: &'static str,
    /// How the names of the handlers start, in a build that makes each a function.
    pub handlers: Option<&'static str>,
}

/// Where an eval loop is in its file.
#[derive(Debug, Default)]
pub(crate) struct EvalLoopCode {
    /// All of it, with the handlers.
    pub parts: Vec<Range<u64>>,
    pub handlers: Vec<Range<u64>>,
}

impl EvalLoop {
    /// Gives no ranges if the loop is not found, which leaves samples unlabelled but no stack
    /// wrong.
    pub fn find(&self, extractor: &mut Extractor<'_>) -> EvalLoopCode {
        let binary = extractor.binary;
        let unwind = UnwindTable::of(binary);
        if let Some(instruction) = extractor.in_eval_loop {
            let part = unwind.and_then(|unwind| unwind.part(instruction));
            return EvalLoopCode {
                parts: Vec::from_iter(part),
                handlers: Vec::new(),
            };
        }
        let by_table = || most_dispatched_to(binary, unwind.as_ref()?);
        let Some(hot) = binary.export(self.function).or_else(by_table) else {
            return EvalLoopCode::default();
        };
        let mut code = EvalLoopCode {
            parts: vec![hot],
            handlers: Vec::new(),
        };
        if let Some(unwind) = &unwind {
            add_cold_parts(binary, unwind, &mut code.parts);
            if self.handlers.is_some() {
                code.handlers = handlers::find(binary, unwind, &code.parts);
            }
        }
        let kinds = ["hot", "cold"].into_iter().take(code.parts.len());
        let kinds = kinds.map(String::from).collect();
        extractor.code.insert("eval loop".into(), kinds);
        code.parts.extend(code.handlers.iter().cloned());
        code
    }

    /// Whether a symbol names the loop's function or a part that the compiler split from it.
    pub fn is_function(&self, symbol: &str) -> bool {
        symbol.split('.').next() == Some(self.function)
    }

    pub fn is_handler(&self, symbol: &str) -> bool {
        self.handlers
            .is_some_and(|prefix| symbol.starts_with(prefix))
    }
}

/// `parts` starts with the hot part alone.
fn add_cold_parts(binary: &Binary<'_>, unwind: &UnwindTable<'_>, parts: &mut Vec<Range<u64>>) {
    let mut sweeper = Sweeper::new(binary);
    let mut next = 0;
    while let Some(found) = parts.get(next).and_then(|part| sweeper.references(part)) {
        let mut targets = found.jumps;
        // Only the hot part is searched for dispatch tables.
        if next == 0 {
            targets.extend(found.data.iter().flat_map(|&at| dispatch_table(binary, at)));
        }
        for target in targets {
            // A jump to where no frame is set up yet is a tail call of some other function.
            if parts.len() < MAX_PARTS
                && parts.iter().all(|known| !known.contains(&target))
                && unwind.has_frame(target)
            {
                parts.extend(unwind.part(target));
            }
        }
        next += 1;
    }
}

fn most_dispatched_to(binary: &Binary<'_>, unwind: &UnwindTable<'_>) -> Option<Range<u64>> {
    let words = binary
        .constant_data()
        .into_iter()
        .flat_map(|data| (data.start & !7..data.end).step_by(8));
    let pointers: Vec<_> = words.map(|address| code_pointer(binary, address)).collect();
    let tables = pointers
        .split(Option::is_none)
        .filter(|table| table.len() >= DISPATCH_ENTRIES.start);
    let mut entries: BTreeMap<(u64, u64), usize> = BTreeMap::new();
    for part in tables
        .flatten()
        .flatten()
        .filter_map(|&target| unwind.part(target))
    {
        *entries.entry((part.start, part.end)).or_default() += 1;
    }
    let likely = entries
        .into_iter()
        .filter(|(_, count)| DISPATCH_ENTRIES.contains(count));
    likely
        .max_by_key(|&(_, count)| count)
        .map(|((start, end), _)| start..end)
}
