//! Finds the handlers of a tail-calling interpreter, which has a function for each opcode.
//!
//! The loop's own function sets up an entry frame and *calls* the first handler. Each handler then
//! jumps to the next, so one entry to the loop has two native frames. CPython 3.15 passes the
//! dispatch table as an argument. In 3.14 only the handlers mention it.

use std::{collections::BTreeSet, ops::Range};

use super::references::{Sweeper, dispatch_table};
use crate::elf::{Binary, UnwindTable};

const MAX_HANDLERS: usize = 2048;

/// `own` are the parts of the loop's own function.
pub(super) fn find(
    binary: &Binary<'_>,
    unwind: &UnwindTable<'_>,
    own: &[Range<u64>],
) -> Vec<Range<u64>> {
    let mut sweeper = Sweeper::new(binary);
    let tables = |data: &BTreeSet<u64>| {
        Vec::from_iter(data.iter().flat_map(|&at| dispatch_table(binary, at)))
    };
    let is_own = |address: &u64| own.iter().any(|part| part.contains(address));
    let Some(of_loop) = own.first().and_then(|hot| sweeper.references(hot)) else {
        return Vec::new();
    };
    let mut pending = tables(&of_loop.data);
    // With computed gotos, the table leads back into the function.
    if pending.iter().any(is_own) {
        return Vec::new();
    }
    for callee in of_loop.calls.iter().filter_map(|&it| unwind.part(it)) {
        let found = sweeper.references(&callee);
        let entries = found.map(|it| tables(&it.data)).unwrap_or_default();
        if are_functions(unwind, &entries) {
            pending.push(callee.start);
            pending.extend(entries);
        }
    }
    if !are_functions(unwind, &pending) {
        return Vec::new();
    }
    // What a handler jumps to is its cold part, or a label such as `error`, which is a function too.
    let mut handlers = Vec::<Range<u64>>::new();
    while let Some(target) = pending.pop()
        && handlers.len() < MAX_HANDLERS
    {
        if !is_own(&target)
            && handlers.iter().all(|known| !known.contains(&target))
            && let Some(handler) = unwind.part(target)
        {
            pending.extend(
                sweeper
                    .references(&handler)
                    .into_iter()
                    .flat_map(|it| it.jumps),
            );
            handlers.push(handler);
        }
    }
    handlers
}

/// The table of a `switch` leads into the middle of a function instead.
fn are_functions(unwind: &UnwindTable<'_>, table: &[u64]) -> bool {
    let is_a_start = |&target: &u64| unwind.part(target).is_some_and(|it| it.start == target);
    !table.is_empty() && table.iter().all(is_a_start)
}
