//! What the loader writes into a file's GOT and its other relocated words.

use std::{collections::HashMap, ops::Range};

use object::{
    LittleEndian, Object, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationFlags,
    RelocationTarget, elf, read::elf::ElfFile64,
};

use crate::{
    Arch,
    eval::{Slot, TlsModel},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Only the loader writes these, even where the segment stays writable.
    Got,
    Pointer,
    Tls(TlsModel),
    TlsOffset,
}

fn kind(arch: Arch, relocation: &Relocation) -> Option<Kind> {
    let RelocationFlags::Elf { r_type } = relocation.flags() else {
        return None;
    };
    Some(match arch {
        Arch::X86_64 => match r_type {
            elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT => Kind::Got,
            elf::R_X86_64_RELATIVE | elf::R_X86_64_64 => Kind::Pointer,
            elf::R_X86_64_TPOFF64 => Kind::Tls(TlsModel::InitialExec),
            elf::R_X86_64_TLSDESC => Kind::Tls(TlsModel::Descriptor),
            elf::R_X86_64_DTPMOD64 => Kind::Tls(TlsModel::Dtv),
            elf::R_X86_64_DTPOFF64 => Kind::TlsOffset,
            _ => return None,
        },
        Arch::Aarch64 => match r_type {
            elf::R_AARCH64_GLOB_DAT | elf::R_AARCH64_JUMP_SLOT => Kind::Got,
            elf::R_AARCH64_RELATIVE | elf::R_AARCH64_ABS64 => Kind::Pointer,
            elf::R_AARCH64_TLS_TPREL => Kind::Tls(TlsModel::InitialExec),
            elf::R_AARCH64_TLSDESC => Kind::Tls(TlsModel::Descriptor),
            elf::R_AARCH64_TLS_DTPMOD => Kind::Tls(TlsModel::Dtv),
            elf::R_AARCH64_TLS_DTPREL => Kind::TlsOffset,
            _ => return None,
        },
    })
}

/// The relocated words that stay as the loader wrote them. `None` is one whose value is not known.
/// `word` reads the file as it is before any relocation.
pub(super) fn relocated(
    file: &ElfFile64<'_, LittleEndian>,
    arch: Arch,
    relro: &Range<u64>,
    word: impl Fn(u64) -> Option<u64>,
) -> HashMap<u64, Option<Slot>> {
    let mut slots = HashMap::new();
    let mut modules = Vec::new();
    for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let kind = kind(arch, &relocation);
        if kind == Some(Kind::Pointer) && !relro.contains(&address) {
            continue;
        }
        let slot = kind
            .zip(target(file, &relocation))
            .and_then(|pair| match pair {
                (Kind::Tls(model), Slot::Word(offset)) => Some(Slot::Tls {
                    model,
                    offset: offset.cast_signed(),
                }),
                (Kind::Tls(_) | Kind::TlsOffset, Slot::Import(_)) => None,
                (_, target) => Some(target),
            });
        if let Some(Slot::Tls {
            model: TlsModel::Dtv,
            ..
        }) = slot
        {
            modules.push(address);
        }
        slots.insert(address, slot);
    }
    // `__tls_get_addr` takes a pair of words, and the offset is the second.
    for address in modules {
        let second = address.wrapping_add(8);
        let offset = match slots.get(&second) {
            Some(Some(Slot::Word(offset))) => Some(*offset),
            _ => word(second),
        };
        slots.insert(
            address,
            offset.map(|offset| Slot::Tls {
                model: TlsModel::Dtv,
                offset: offset.cast_signed(),
            }),
        );
    }
    slots
}

fn target(file: &ElfFile64<'_, LittleEndian>, relocation: &Relocation) -> Option<Slot> {
    let base = match relocation.target() {
        RelocationTarget::Symbol(index) => {
            let symbol = file.dynamic_symbol_table()?.symbol_by_index(index).ok()?;
            if symbol.is_undefined() {
                return Some(Slot::Import(symbol.name().ok()?.into()));
            }
            symbol.address()
        }
        _ => 0,
    };
    Some(Slot::Word(base.wrapping_add_signed(relocation.addend())))
}
