//! Evaluates code that comes without a file.

use super::{
    expr::Atom,
    image::{Image, Slot},
    listing, lowering,
    machine::{Event, Paths},
};
use crate::Arch;

const MAX_PATHS: usize = 16;

/// What the evaluator makes of some code.
#[derive(Clone, Debug)]
pub struct Decoding {
    pub instructions: Vec<String>,
    /// The calls, stores and result of each path through the code, or the registers where it runs out.
    pub paths: Vec<Vec<String>>,
    /// How many bytes at the end are not instructions.
    pub undecoded: usize,
}

pub(super) struct Snippet<'a> {
    pub arch: Arch,
    pub address: u64,
    pub code: &'a [u8],
    pub slots: &'a [(u64, Slot)],
}

impl Image for Snippet<'_> {
    fn arch(&self) -> Arch {
        self.arch
    }

    fn code(&self, address: u64) -> Option<&[u8]> {
        let start = usize::try_from(address.checked_sub(self.address)?).ok()?;
        self.code.get(start..).filter(|rest| !rest.is_empty())
    }

    fn slot(&self, address: u64) -> Option<Slot> {
        self.slots
            .iter()
            .find(|(at, _)| *at == address)
            .map(|(_, slot)| slot.clone())
    }
}

/// Evaluates `code` as a function that starts at `address`.
pub fn decode(arch: Arch, code: &[u8], address: u64) -> Decoding {
    let snippet = Snippet {
        arch,
        address,
        code,
        slots: &[],
    };
    let decoded: usize = lowering::sweep(arch, code, address)
        .map(|(_, instruction)| instruction.length)
        .sum();
    Decoding {
        instructions: listing::disassemble(
            &snippet,
            address..address.saturating_add(code.len() as u64),
        ),
        paths: snippet.paths(),
        undecoded: code.len() - decoded,
    }
}

impl Snippet<'_> {
    pub(super) fn paths(&self) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        for path in Paths::new(self, self.address) {
            let mut told: Vec<_> = path
                .events
                .iter()
                .filter_map(|(event, _)| self.describe(event))
                .collect();
            for (number, value) in &path.registers_at_end {
                let register = register_name(self.arch, *number);
                told.push(format!("runs out with {register} = {value}"));
            }
            if !paths.contains(&told) && paths.len() < MAX_PATHS {
                paths.push(told);
            }
        }
        paths
    }

    fn describe(&self, event: &Event) -> Option<String> {
        match event {
            Event::Call {
                target,
                is_jump: true,
                ..
            } if target
                .as_constant()
                .is_some_and(|to| self.code(to).is_some()) =>
            {
                None
            }
            Event::Call {
                target, arguments, ..
            } => {
                let is_set = |index: &usize| match arguments[*index].as_atom() {
                    Some(Atom::Argument(number)) => usize::from(*number) != *index,
                    Some(Atom::Unknown(_)) => false,
                    _ => true,
                };
                let shown = arguments[..=(0..arguments.len()).rfind(is_set).unwrap_or(0)].iter();
                Some(format!(
                    "calls {target} with {}",
                    shown
                        .map(ToString::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                ))
            }
            Event::Store { address, value } => Some(format!("stores {value} at {address}")),
            Event::Return(value) => Some(format!("returns {value}")),
            Event::Compare(..) | Event::Load(_) => None,
        }
    }
}

fn register_name(arch: Arch, number: usize) -> String {
    const X86_64_FIRST: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];
    match (arch, number) {
        (Arch::X86_64, ..8) => X86_64_FIRST[number].into(),
        (Arch::X86_64, _) => format!("r{number}"),
        (Arch::Aarch64, 31) => "sp".into(),
        (Arch::Aarch64, _) => format!("x{number}"),
    }
}
