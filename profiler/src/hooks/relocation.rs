//! What each architecture's relocator gives: the moved instructions, or why they cannot be moved.

use std::{fmt, ops::Range};

use super::patch::Code;

/// Why a function cannot be hooked.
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

impl Obstacle {
    /// The obstacle as the value of a fact.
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
