//! Finds all the code of an eval loop without symbols: its hot part, `.cold` parts and handlers.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::extractor::Extractor;
use crate::{
    elf::{Binary, UnwindTable},
    eval::{Atom, Expr, Image, Op, Slot, sweep},
};

/// A bytecode interpreter dispatches through a table of about this many addresses.
const DISPATCH_ENTRIES: Range<usize> = 150..300;
const MAX_PARTS: usize = 1024;
const MAX_SWEPT_BYTES: u64 = 4 << 20;

/// How a runtime's eval loop is named.
pub(crate) struct EvalLoop {
    /// The loop's symbol. Where it is not exported, the function with the largest dispatch table is
    /// taken.
    pub function: &'static str,
    /// How the names of the handlers start, in a build that makes each a function.
    pub handlers: Option<&'static str>,
}

impl EvalLoop {
    /// Gives no ranges if the loop is not found, which leaves samples unlabelled but no stack
    /// wrong.
    pub fn find(&self, extractor: &mut Extractor<'_>) -> Vec<Range<u64>> {
        let binary = extractor.binary;
        let unwind = UnwindTable::of(binary);
        let by_table = || most_dispatched_to(binary, unwind.as_ref()?);
        let Some(hot) = binary.export(self.function).or_else(by_table) else {
            return Vec::new();
        };
        let mut parts = vec![(hot, "hot")];
        if let Some(unwind) = unwind {
            self.add_detached(binary, &unwind, &mut parts);
        }
        let has = |kind: &&str| parts.iter().any(|(_, found)| found == kind);
        let kinds = ["hot", "cold", "handlers"]
            .into_iter()
            .filter(has)
            .map(String::from);
        extractor.code.insert("eval loop".into(), kinds.collect());
        parts.into_iter().map(|(range, _)| range).collect()
    }

    fn add_detached(
        &self,
        binary: &Binary<'_>,
        unwind: &UnwindTable<'_>,
        parts: &mut Vec<(Range<u64>, &str)>,
    ) {
        let mut next = 0;
        let mut swept = 0_u64;
        while next < parts.len() && parts.len() < MAX_PARTS {
            let part = parts[next].0.clone();
            swept = swept.saturating_add(part.end.saturating_sub(part.start));
            if swept > MAX_SWEPT_BYTES {
                return;
            }
            let (jumps, data) = references(binary, part);
            // Only the hot part, which comes first, is searched for dispatch tables.
            let mut tables = Vec::new();
            if next == 0 {
                tables.extend(data.iter().map(|&address| dispatch_table(binary, address)));
            }
            let mut detached = Vec::new();
            if self.handlers.is_some() {
                let handlers = tables.iter().flat_map(|table| handlers(unwind, table));
                detached.extend(handlers.map(|range| (range, "handlers")));
            }
            let mut targets: BTreeSet<_> = jumps
                .iter()
                .chain(tables.iter().flatten())
                .copied()
                .collect();
            targets.retain(|target| parts.iter().all(|(known, _)| !known.contains(target)));
            let mut last = 0..0;
            for target in targets {
                // A jump to where no frame is set up yet is a tail call of some other function.
                if !last.contains(&target)
                    && unwind.has_frame(target)
                    && let Some(cold) = unwind.part(target)
                {
                    last = cold.clone();
                    detached.push((cold, "cold"));
                }
            }
            for found in detached {
                if parts.iter().all(|(known, _)| *known != found.0) && parts.len() < MAX_PARTS {
                    parts.push(found);
                }
            }
            next += 1;
        }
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

/// The targets of the direct jumps out of `part`, and the addresses of data that it mentions.
fn references(binary: &Binary<'_>, part: Range<u64>) -> (BTreeSet<u64>, BTreeSet<u64>) {
    let mut jumps = BTreeSet::new();
    let mut data = BTreeSet::new();
    // aarch64 builds an address in two instructions, so constants are carried along.
    let mut constants = [0_i64; 32];
    let resolve = |value: &Expr, constants: &[i64; 32]| match value.base() {
        Some(&Atom::Register(register)) => {
            constants[usize::from(register)].wrapping_add(value.constant)
        }
        _ => value.constant,
    };
    let instructions = sweep(
        binary.arch(),
        binary.code(part.start).unwrap_or_default(),
        part.start,
    );
    for op in instructions
        .take_while(|(address, _)| *address < part.end)
        .flat_map(|(_, found)| found.ops)
    {
        match op {
            Op::Branch(target) => jumps.extend([target]),
            Op::Jump(target) => match target.as_load() {
                Some(table) => data.extend([table.constant.cast_unsigned()]),
                None => jumps.extend(target.as_constant()),
            },
            Op::Set {
                register, value, ..
            } => {
                let address = resolve(value.as_load().unwrap_or(&value), &constants);
                constants[usize::from(register)] = if value.as_load().is_none() {
                    address
                } else {
                    0
                };
                data.insert(address.cast_unsigned());
            }
            _ => {}
        }
    }
    jumps.retain(|target| !part.contains(target));
    (jumps, data)
}

fn code_pointer(binary: &Binary<'_>, address: u64) -> Option<u64> {
    let Slot::Word(target) = binary.slot(address)? else {
        return None;
    };
    binary.is_text(target).then_some(target)
}

fn dispatch_table(binary: &Binary<'_>, address: u64) -> Vec<u64> {
    const OPCODES: u64 = 256;
    let table: Option<Vec<_>> = (0..OPCODES)
        .map(|opcode| code_pointer(binary, address.wrapping_add(8 * opcode)))
        .collect();
    match table {
        Some(table) if !binary.is_in_got(address) => table,
        _ => Vec::new(),
    }
}

/// The functions in a tail-calling interpreter's table. A `switch` points into a function instead.
fn handlers(unwind: &UnwindTable<'_>, table: &[u64]) -> Vec<Range<u64>> {
    let functions = table
        .iter()
        .map(|&target| unwind.part(target).filter(|part| part.start == target));
    functions.collect::<Option<_>>().unwrap_or_default()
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
