//! Decides for each function of a file whether it can be hooked.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::{
    aarch64,
    patch::{FixupTarget, Patch},
    relocation::{Branch, Moved, Obstacle},
    x86_64,
};
use crate::{Arch, native::Module};

/// Gives the patch or the obstacle of each function that `is_wanted` accepts, by name. `.cold`
/// parts are left out, since nothing calls them.
pub fn analyse(
    module: &Module,
    is_wanted: impl Fn(&str) -> bool,
) -> BTreeMap<String, Result<Patch, Obstacle>> {
    let base = module.range.start;
    let (sweep, relocate): (fn(_, _, &mut _), fn(_, _) -> _) = match module.arch {
        Arch::X86_64 => (x86_64::branches, x86_64::relocate),
        Arch::Aarch64 => (aarch64::branches, aarch64::relocate),
    };
    let mut branches = Vec::new();
    for (address, code) in module.text() {
        sweep(code, address.wrapping_sub(base), &mut branches);
    }
    branches.sort_unstable_by_key(|branch| branch.to);
    let starts: BTreeSet<_> = module
        .functions()
        .map(|(_, code)| code.start.wrapping_sub(base))
        .collect();

    let patch = |name: &str, range: Range<u64>| {
        let start = range.start.wrapping_sub(base);
        let size = range.end - range.start;
        if start >= u64::from(u32::MAX) {
            return Err(Obstacle::NotRelocatable);
        }
        let code = module
            .code_at(range.start)
            .and_then(|code| code.get(..size as usize));
        let Moved {
            replaced,
            jump,
            trampoline,
        } = relocate(code.ok_or(Obstacle::NotRelocatable)?, start)?;
        // A loop back to the start would be harmless, but be counted as a call.
        let enters = |branch: &Branch| {
            branch.to > replaced.start
                || !branch.is_call && (start..start + size).contains(&branch.from)
        };
        let near = &branches[branches.partition_point(|branch| branch.to < replaced.start)..];
        let is_entered = near
            .iter()
            .take_while(|branch| branch.to < replaced.end)
            .any(enters);
        let covers_a_symbol = starts
            .range(replaced.start + 1..replaced.end)
            .next()
            .is_some();
        if is_entered || covers_a_symbol {
            return Err(Obstacle::BranchIntoPatch);
        }
        let into_module = trampoline
            .fixups
            .iter()
            .filter(|(_, _, target)| matches!(target, FixupTarget::Module(_)));
        // The jump back into the function is always one of these.
        let relocates = into_module.count() > 1;
        let file_offset = module.file_offset(range.start).unwrap_or(0);
        Ok(Patch {
            function: name.into(),
            file_offset,
            site: replaced.start,
            jump,
            trampoline,
            relocates,
        })
    };
    let wanted = module
        .functions()
        .filter(|(name, _)| is_wanted(name) && !name.contains(".cold"));
    wanted
        .map(|(name, range)| (name.to_owned(), patch(name, range)))
        .collect()
}
