//! An executable or a shared library: its segments, its exports and its relocated words.

use std::{collections::HashMap, ops::Range};

use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind, elf,
    read::elf::{ElfFile64, FileHeader, ProgramHeader},
};

use super::{
    identify::{self, ElfError},
    slots,
};
use crate::{
    Arch,
    eval::{Atom, Event, Image, Paths, Slot},
};

pub(super) const LE: LittleEndian = LittleEndian;

/// An executable or a shared library for one of the two architectures.
#[derive(Debug)]
pub(crate) struct Binary<'a> {
    pub(super) file: ElfFile64<'a, LittleEndian>,
    pub(super) arch: Arch,
    segments: Vec<Segment<'a>>,
    text: Vec<Range<u64>>,
    /// Only the symbols that stripping leaves are kept, so that no fact can depend on the others.
    exports: HashMap<&'a str, Range<u64>>,
    slots: HashMap<u64, Option<Slot>>,
}

#[derive(Debug)]
struct Segment<'a> {
    range: Range<u64>,
    bytes: &'a [u8],
    executable: bool,
    writable: bool,
}

impl<'a> Binary<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ElfError> {
        let arch = identify::arch(bytes)?;
        let file = ElfFile64::<LittleEndian>::parse(bytes)
            .map_err(|error| identify::damage(bytes, error))?;
        let mut segments = Vec::new();
        for header in file
            .elf_program_headers()
            .iter()
            .filter(|header| header.p_type(LE) == elf::PT_LOAD)
        {
            let flags = header.p_flags(LE).0;
            segments.push(Segment {
                range: span(header.p_vaddr(LE), header.p_memsz(LE)),
                bytes: header
                    .data(LE, bytes)
                    .map_err(|()| identify::damage(bytes, "a segment lies outside it"))?,
                executable: flags & elf::PF_X.0 != 0,
                writable: flags & elf::PF_W.0 != 0,
            });
        }
        let exports = file
            .dynamic_symbols()
            .filter_map(|symbol| definition(&symbol))
            .collect();
        let text = file
            .sections()
            .filter(|section| section.kind() == SectionKind::Text);
        let text = text
            .map(|section| span(section.address(), section.size()))
            .collect();
        let mut binary = Self {
            exports,
            file,
            arch,
            segments,
            text,
            slots: HashMap::new(),
        };
        binary.slots = slots::relocated(
            &binary.file,
            arch,
            &binary.relro().unwrap_or_default(),
            |address| binary.word(address),
        );
        Ok(binary)
    }

    pub fn export(&self, name: &str) -> Option<Range<u64>> {
        self.exports.get(name).cloned()
    }

    /// The file's bytes from `address` to the end of their segment.
    pub fn bytes(&self, address: u64) -> Option<&'a [u8]> {
        let segment = self.segment(address)?;
        segment
            .bytes
            .get(usize::try_from(address - segment.range.start).ok()?..)
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        self.bytes(address)?
            .first_chunk()
            .copied()
            .map(u64::from_le_bytes)
    }

    pub fn string(&self, address: u64) -> Option<&'a str> {
        std::ffi::CStr::from_bytes_until_nul(self.bytes(address)?)
            .ok()?
            .to_str()
            .ok()
    }

    /// The rest of each text in the file's constants that holds `prefix`.
    pub fn texts_after(&self, prefix: &str) -> impl Iterator<Item = &'a str> {
        let constants = self.segments.iter().filter(|segment| !segment.writable);
        constants.flat_map(move |segment| {
            let starts = memchr::memmem::find_iter(segment.bytes, prefix);
            starts.filter_map(|at| self.string(segment.range.start + (at + prefix.len()) as u64))
        })
    }

    pub fn exports(&self) -> impl Iterator<Item = (&'a str, Range<u64>)> {
        let exports = self.exports.iter();
        exports.map(|(name, range)| (*name, range.clone()))
    }

    /// The symbols that stripping would take away.
    pub fn own_symbols(&self) -> impl Iterator<Item = (&'a str, Range<u64>)> {
        self.file.symbols().filter_map(|symbol| definition(&symbol))
    }

    /// The address of the file's first byte, were it loaded where it was linked.
    pub fn link_base(&self) -> u64 {
        let first = self.header(elf::PT_LOAD);
        first.map_or(0, |header| {
            header.p_vaddr(LE).wrapping_sub(header.p_offset(LE))
        })
    }

    /// The size and the alignment of the file's TLS block.
    pub fn tls_block(&self) -> Option<(u64, u64)> {
        self.header(elf::PT_TLS)
            .map(|header| (header.p_memsz(LE), header.p_align(LE).max(1)))
    }

    /// Where pointers lie that never change once the file is loaded.
    pub fn constant_data(&self) -> Vec<Range<u64>> {
        let fixed = self
            .segments
            .iter()
            .filter(|segment| !segment.writable && self.is_fixed());
        let fixed = fixed.map(|segment| span(segment.range.start, segment.bytes.len() as u64));
        let relro = self.relro().and_then(|relro| {
            let length = self.bytes(relro.start)?.len() as u64;
            Some(relro.start..relro.end.min(relro.start.saturating_add(length)))
        });
        fixed.chain(relro).collect()
    }

    fn relro(&self) -> Option<Range<u64>> {
        self.header(elf::PT_GNU_RELRO)
            .map(|header| span(header.p_vaddr(LE), header.p_memsz(LE)))
    }

    fn is_fixed(&self) -> bool {
        self.file.elf_header().e_type(LE) == elf::ET_EXEC
    }

    pub(super) fn header(
        &self,
        kind: elf::ProgramType,
    ) -> Option<&'a elf::ProgramHeader64<LittleEndian>> {
        self.file
            .elf_program_headers()
            .iter()
            .find(|header| header.p_type(LE) == kind)
    }

    fn segment(&self, address: u64) -> Option<&Segment<'a>> {
        self.segments
            .iter()
            .find(|segment| segment.range.contains(&address))
    }

    /// Whether a code section holds the address. This is stricter than [`Image::code`], since an
    /// executable segment may hold constants too.
    pub fn is_text(&self, address: u64) -> bool {
        self.text.iter().any(|section| section.contains(&address))
    }

    /// The GOT slot through which the file reaches its own object at `address`, if it has one.
    pub fn got_slot_of(&self, address: u64) -> Option<u64> {
        let slots = self.slots.iter();
        let pointing = slots.filter(|(_, slot)| **slot == Some(Slot::Word(address)));
        pointing
            .map(|(&at, _)| at)
            .filter(|&at| self.is_in_got(at))
            .min()
    }

    pub fn is_in_got(&self, address: u64) -> bool {
        self.is_in_section(".got", address)
    }

    fn is_in_section(&self, prefix: &str, address: u64) -> bool {
        let mut named = self
            .file
            .sections()
            .filter(|section| section.name().is_ok_and(|name| name.starts_with(prefix)));
        named.any(|section| span(section.address(), section.size()).contains(&address))
    }

    fn export_at(&self, address: u64) -> Option<&'a str> {
        let aliases = self
            .exports
            .iter()
            .filter(|(_, range)| range.start == address && !range.is_empty());
        aliases.map(|(name, _)| *name).min()
    }
}

impl Image for Binary<'_> {
    fn arch(&self) -> Arch {
        self.arch
    }

    fn code(&self, address: u64) -> Option<&[u8]> {
        if !self.segment(address)?.executable {
            return None;
        }
        self.bytes(address)
    }

    fn slot(&self, address: u64) -> Option<Slot> {
        if let Some(slot) = self.slots.get(&address) {
            return slot.clone();
        }
        // RELR relocations keep their addend in the file, so they need no entry above.
        let is_constant = !self.segment(address)?.writable || self.relro()?.contains(&address);
        if !is_constant {
            return None;
        }
        self.word(address).map(Slot::Word)
    }

    fn name_of(&self, address: u64) -> Option<String> {
        if address == 0 || self.code(address).is_none() {
            return None;
        }
        if let Some(name) = self.export_at(address) {
            return Some(name.into());
        }
        if !self.is_in_section(".plt", address) {
            return None;
        }
        let stub = Paths::new(self, address).next()?;
        let (Event::Call { target, .. }, _) = stub.events.first()? else {
            return None;
        };
        match target.as_atom() {
            Some(Atom::Import(name)) => Some(name.to_string()),
            _ => self.export_at(target.as_constant()?).map(String::from),
        }
    }

    fn is_absolute_address(&self, number: u64) -> bool {
        self.is_fixed() && self.segment(number).is_some()
    }
}

/// The full symbol table of a binary or a debug file. It checks facts, and never finds them.
pub(crate) fn symbols(bytes: &[u8]) -> Vec<(&str, Range<u64>)> {
    let Ok(file) = ElfFile64::<LittleEndian>::parse(bytes) else {
        return Vec::new();
    };
    file.symbols()
        .filter_map(|symbol| definition(&symbol))
        .collect()
}

fn definition<'a>(symbol: &impl ObjectSymbol<'a>) -> Option<(&'a str, Range<u64>)> {
    if symbol.is_undefined() {
        return None;
    }
    Some((symbol.name().ok()?, span(symbol.address(), symbol.size())))
}

fn span(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}
