//! Finds all the code of an eval loop without symbols: its hot part, `.cold` parts and handlers.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::findings::Findings;
use crate::{
    elf::{Binary, Unwind},
    eval::{
        Atom, Expr, Image, Slot,
        op::{Op, sweep},
    },
};

/// Both interpreters dispatch through a table of about this many addresses.
const DISPATCH_ENTRIES: Range<usize> = 150..300;
const MAX_PARTS: usize = 1024;
const MAX_SWEPT_BYTES: u64 = 4 << 20;

pub(crate) struct EvalLoop {
    /// Where that is not exported, it is the function with the largest dispatch table.
    pub function: &'static str,
    /// How the names of the handlers start, in a build that makes each a function.
    pub handlers: Option<&'static str>,
}

impl EvalLoop {
    /// No ranges if the loop is not found: that leaves samples unlabelled, and no stack wrong.
    pub(super) fn find(&self, findings: &mut Findings<'_>) -> Vec<Range<u64>> {
        let binary = findings.binary;
        let unwind = Unwind::of(binary);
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
        findings.code.insert("eval loop".into(), kinds.collect());
        parts.into_iter().map(|(range, _)| range).collect()
    }

    fn add_detached(
        &self,
        binary: &Binary<'_>,
        unwind: &Unwind<'_>,
        parts: &mut Vec<(Range<u64>, &str)>,
    ) {
        let (mut next, mut swept) = (0, 0_u64);
        while let Some((part, _)) = parts.get(next).filter(|_| parts.len() < MAX_PARTS).cloned() {
            swept = swept.saturating_add(part.end.saturating_sub(part.start));
            if swept > MAX_SWEPT_BYTES {
                return;
            }
            let (jumps, tables) = references(binary, part);
            let tables: Vec<_> = tables
                .iter()
                .filter(|_| next == 0)
                .map(|&table| dispatch_table(binary, table))
                .collect();
            let handlers = tables
                .iter()
                .filter(|_| self.handlers.is_some())
                .flat_map(|table| handlers(unwind, table));
            let mut targets: BTreeSet<_> = jumps
                .iter()
                .chain(tables.iter().flatten())
                .copied()
                .collect();
            targets.retain(|target| parts.iter().all(|(known, _)| !known.contains(target)));
            // A jump to where no frame is set up yet is a tail call of some other function.
            let mut last = 0..0;
            let cold = targets.into_iter().filter_map(|target| {
                last = (!last.contains(&target) && unwind.has_frame(target))
                    .then(|| unwind.part(target))??;
                Some((last.clone(), "cold"))
            });
            for found in handlers.map(|range| (range, "handlers")).chain(cold) {
                if parts.iter().all(|(known, _)| *known != found.0) && parts.len() < MAX_PARTS {
                    parts.push(found);
                }
            }
            next += 1;
        }
    }

    /// Whether a symbol names a part of the loop, and whether that part has to be found.
    pub(super) fn owns(&self, symbol: &str) -> Option<bool> {
        let is_loop = symbol.split('.').next() == Some(self.function);
        (is_loop
            || self
                .handlers
                .is_some_and(|prefix| symbol.starts_with(prefix)))
        .then_some(is_loop)
    }
}

/// The targets of the direct jumps out of `part`, and the addresses of data that it mentions.
fn references(binary: &Binary<'_>, part: Range<u64>) -> (BTreeSet<u64>, BTreeSet<u64>) {
    let (mut jumps, mut data) = (BTreeSet::new(), BTreeSet::new());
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
    let entries = (0..OPCODES).map(|opcode| code_pointer(binary, address.wrapping_add(8 * opcode)));
    entries
        .collect::<Option<_>>()
        .filter(|_| !binary.is_in_got(address))
        .unwrap_or_default()
}

/// The functions in a tail-calling interpreter's table. A `switch` points into a function instead.
fn handlers(unwind: &Unwind<'_>, table: &[u64]) -> Vec<Range<u64>> {
    let functions = table
        .iter()
        .map(|&target| unwind.part(target).filter(|part| part.start == target));
    functions.collect::<Option<_>>().unwrap_or_default()
}

fn most_dispatched_to(binary: &Binary<'_>, unwind: &Unwind<'_>) -> Option<Range<u64>> {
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
