//! Strips a file of either architecture, with no binutils.

use object::{
    LittleEndian, Object, ObjectSection, bytes_of, elf,
    read::elf::{FileHeader, ProgramHeader, SectionHeader},
};

use super::{
    binary::{Binary, LE},
    dwarf::TYPE_SECTIONS,
    identify::ElfError,
};

type Section = elf::SectionHeader64<LittleEndian>;

/// A copy with only what the loader maps: no symbol table, no DWARF and no debug link.
pub fn strip(bytes: &[u8]) -> Result<Vec<u8>, ElfError> {
    let binary = Binary::parse(bytes)?;
    let damaged = || ElfError::Damaged("its sections have no names".into());
    let mut header = *binary.file.elf_header();
    let sections = binary.file.elf_section_table().iter().as_slice();
    let names_index = header.shstrndx(LE, bytes).map_err(|_| damaged())? as usize;
    let names = sections
        .get(names_index)
        .and_then(|names| names.data(LE, bytes).ok())
        .ok_or_else(damaged)?;

    let segments = binary.file.elf_program_headers().iter();
    let mapped = segments
        .map(|segment| segment.p_offset(LE).saturating_add(segment.p_filesz(LE)))
        .max();
    let mut copy =
        bytes[..(mapped.unwrap_or(0) as usize).clamp(size_of_val(&header), bytes.len())].to_vec();
    let names_offset = copy.len() as u64;
    copy.extend(names);
    copy.resize(copy.len().next_multiple_of(8), 0);

    header.e_shoff.set(LE, copy.len() as u64);
    copy[..size_of_val(&header)].copy_from_slice(bytes_of(&header));
    for (index, mut section) in sections.iter().copied().enumerate() {
        if index == names_index {
            section.sh_offset.set(LE, names_offset);
        }
        // A blank entry keeps the numbers by which symbols and sections refer to sections.
        match index == names_index || section.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0 {
            true => copy.extend(bytes_of(&section)),
            false => copy.extend([0; size_of::<Section>()]),
        }
    }
    Ok(copy)
}

/// Fills with zeros the DWARF that says nothing of types, so that the file compresses well.
pub fn blank_unread_dwarf(bytes: &mut [u8]) {
    let is_unread = |name: &str| {
        name.starts_with(".debug_") && TYPE_SECTIONS.iter().all(|read| read.name() != name)
    };
    let ranges = object::File::parse(&*bytes).map(|file| {
        let unread = file.sections().filter(|it| it.name().is_ok_and(is_unread));
        Vec::from_iter(unread.filter_map(|section| section.file_range()))
    });
    for (start, size) in ranges.unwrap_or_default() {
        if let Some(section) = bytes.get_mut(start as usize..start.saturating_add(size) as usize) {
            section.fill(0);
        }
    }
}
