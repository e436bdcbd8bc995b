//! One ELF or PE file, at the addresses that it was linked for.

use std::{collections::BTreeMap, ops::Range};

use object::{
    Architecture, BinaryFormat, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind,
    SymbolKind,
};

use crate::Arch;

const MAX_SECTIONS: usize = 256;
const MAX_NAME: usize = 4096;

#[derive(Debug)]
pub struct Module {
    pub arch: Arch,
    pub is_pe: bool,
    /// The addresses from the file's first byte to the end of what is mapped.
    pub(crate) range: Range<u64>,
    bytes: Vec<u8>,
    sections: Vec<Section>,
    /// Maps the start of each function to its end and its names.
    functions: BTreeMap<u64, (u64, Vec<String>)>,
}

#[derive(Debug)]
struct Section {
    name: String,
    address: u64,
    in_file: Range<usize>,
    is_code: bool,
}

impl Module {
    pub fn parse(bytes: Vec<u8>) -> Option<Self> {
        let file = object::File::parse(&bytes[..]).ok()?;
        let arch = match file.architecture() {
            Architecture::X86_64 => Arch::X86_64,
            Architecture::Aarch64 => Arch::Aarch64,
            _ => return None,
        };
        let is_pe = file.format() == BinaryFormat::Pe;
        let first = file.segments().next()?;
        let start = if is_pe {
            file.relative_address_base()
        } else {
            first.address().wrapping_sub(first.file_range().0)
        };
        let end = file
            .segments()
            .map(|segment| segment.address().saturating_add(segment.size()))
            .max()?;
        let sections = file.sections().filter_map(|section| {
            let (offset, size) = section.file_range()?;
            let in_file = offset as usize..offset.checked_add(size)? as usize;
            bytes.get(in_file.clone())?;
            Some(Section {
                name: section.name().ok()?.into(),
                address: section.address(),
                in_file,
                is_code: section.kind() == SectionKind::Text,
            })
        });
        let sections: Vec<_> = sections.take(MAX_SECTIONS).collect();
        let mut functions = BTreeMap::<_, (u64, Vec<_>)>::new();
        for symbol in file
            .dynamic_symbols()
            .chain(file.symbols())
            .filter(|symbol| !symbol.is_undefined())
        {
            // COFF gives no sizes, and no kind to what is written in assembly.
            let is_function = symbol.kind() == SymbolKind::Text || is_pe && symbol.is_global();
            let end = if is_pe {
                u64::MAX
            } else {
                symbol.address().saturating_add(symbol.size())
            };
            if let Some(name) = symbol
                .name()
                .ok()
                .filter(|name| is_function && end > symbol.address() && name.len() <= MAX_NAME)
            {
                functions
                    .entry(symbol.address())
                    .or_insert((end, Vec::new()))
                    .1
                    .push(name.into());
            }
        }
        Some(Self {
            arch,
            is_pe,
            range: start..end,
            sections,
            functions,
            bytes,
        })
    }

    /// Lists each name of each function, with the addresses of its code.
    pub fn functions(&self) -> impl Iterator<Item = (&str, Range<u64>)> {
        self.functions.iter().flat_map(|(&start, (end, names))| {
            names.iter().map(move |name| (name.as_str(), start..*end))
        })
    }

    pub(super) fn function_at(&self, address: u64) -> Option<&str> {
        let (_, (end, names)) = self.functions.range(..=address).next_back()?;
        if address >= *end {
            return None;
        }
        names.first().map(String::as_str)
    }

    pub(crate) fn section(&self, name: &str) -> Option<(u64, &[u8])> {
        self.sections
            .iter()
            .find(|section| section.name == name)
            .map(|section| (section.address, &self.bytes[section.in_file.clone()]))
    }

    /// The file with this section set to zeros, to find out whether anything depends on it.
    pub fn without_section(mut self, name: &str) -> Option<Vec<u8>> {
        let section = self.sections.iter().find(|section| section.name == name)?;
        self.bytes[section.in_file.clone()].fill(0);
        Some(self.bytes)
    }

    pub(crate) fn text(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.sections
            .iter()
            .filter(|section| section.is_code)
            .map(|section| (section.address, &self.bytes[section.in_file.clone()]))
    }

    /// The bytes from `address` to the end of its section.
    pub(crate) fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.locate(address)
            .map(|(section, offset)| &self.bytes[offset..section.in_file.end])
    }

    pub(crate) fn code_at(&self, address: u64) -> Option<&[u8]> {
        let (section, _) = self.locate(address)?;
        if !section.is_code {
            return None;
        }
        self.bytes_at(address)
    }

    pub(crate) fn file_offset(&self, address: u64) -> Option<u64> {
        self.locate(address).map(|(_, offset)| offset as u64)
    }

    pub(super) fn is_plt(&self, address: u64) -> bool {
        self.locate(address)
            .is_some_and(|(section, _)| section.name.starts_with(".plt"))
    }

    fn locate(&self, address: u64) -> Option<(&Section, usize)> {
        // A section that is not mapped has the address 0.
        self.sections
            .iter()
            .filter(|section| section.address != 0)
            .find_map(|section| {
                let offset = section
                    .in_file
                    .start
                    .checked_add(address.checked_sub(section.address)? as usize)?;
                section
                    .in_file
                    .contains(&offset)
                    .then_some((section, offset))
            })
    }
}
