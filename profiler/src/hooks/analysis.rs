//! Decides for each function of a file whether it can be hooked.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Range,
};

use super::{Code, Patch, aarch64, patch::Target, x86_64};
use crate::{Arch, native::Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    TooShort,
    BranchIntoPatch,
    NotRelocatable,
}

/// A function's first instructions, moved aside. Addresses count from the module's start.
pub(super) struct Moved {
    /// The bytes that the jump takes the place of.
    pub replaced: Range<u64>,
    pub jump: Code,
    pub trampoline: Code,
}

/// A direct jump or call.
pub(super) struct Branch {
    pub from: u64,
    pub to: u64,
    pub is_call: bool,
}

/// By name. It takes the functions that `is_wanted` accepts, but not their `.cold` parts, which nothing calls.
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
    module
        .text()
        .for_each(|(address, code)| sweep(code, address.wrapping_sub(base), &mut branches));
    branches.sort_unstable_by_key(|branch| branch.to);
    let starts: BTreeSet<_> = module
        .functions()
        .map(|(_, code)| code.start.wrapping_sub(base))
        .collect();

    let patch = |name: &str, range: Range<u64>| {
        let (start, size) = (range.start.wrapping_sub(base), range.end - range.start);
        let code = module
            .code_at(range.start)
            .and_then(|code| code.get(..size as usize))
            .filter(|_| start < u64::from(u32::MAX));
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
        if near
            .iter()
            .take_while(|branch| branch.to < replaced.end)
            .any(enters)
            || starts
                .range(replaced.start + 1..replaced.end)
                .next()
                .is_some()
        {
            return Err(Obstacle::BranchIntoPatch);
        }
        let into_module = trampoline
            .fixups
            .iter()
            .filter(|(_, _, target)| matches!(target, Target::Module(_)));
        let (relocates, file_offset) = (
            into_module.count() > 1,
            module.file_offset(range.start).unwrap_or(0),
        );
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

impl Obstacle {
    /// As a fact's value.
    pub const fn name(self) -> &'static str {
        match self {
            Self::TooShort => "too-short",
            Self::BranchIntoPatch => "branch-into-patch",
            Self::NotRelocatable => "not-relocatable",
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TooShort => "too short",
            Self::BranchIntoPatch => "a branch into the patched bytes",
            Self::NotRelocatable => "an instruction that cannot be relocated",
        })
    }
}
