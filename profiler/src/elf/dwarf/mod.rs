//! Reads the sizes of types and the offsets of their fields from DWARF.

mod types;

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use gimli::{DwarfSections, EndianSlice, LittleEndian, SectionId, constants as dw};
use object::{Object, ObjectSection};

use self::types::{MAX_DEPTH, MAX_VISITS, Slice, Types, is_type, number};

/// The other sections are large, often compressed, and say nothing of types.
pub(super) const TYPE_SECTIONS: [SectionId; 5] = [
    SectionId::DebugInfo,
    SectionId::DebugAbbrev,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugLineStr,
];

type Sections<'a> = DwarfSections<Cow<'a, [u8]>>;

pub(crate) struct Dwarf<'a> {
    sections: Sections<'a>,
    supplement: Option<Sections<'a>>,
}

fn sections_of(bytes: &[u8]) -> Option<Sections<'_>> {
    let file = object::File::parse(bytes).ok()?;
    file.section_by_name(".debug_info")
        .or_else(|| file.section_by_name(".debug_str"))?;
    let load = |id: SectionId| match file.section_by_name(id.name()) {
        Some(section) if TYPE_SECTIONS.contains(&id) => section.uncompressed_data(),
        _ => Ok(Cow::Borrowed(&[][..])),
    };
    DwarfSections::load(load).ok()
}

impl<'a> Dwarf<'a> {
    /// `supplement` is the file that holds the types and the names which this one shares with others.
    pub fn of(bytes: &'a [u8], supplement: Option<&'a [u8]>) -> Option<Self> {
        Some(Self {
            sections: sections_of(bytes)?,
            supplement: supplement.and_then(sections_of),
        })
    }

    fn borrowed(&self) -> gimli::Dwarf<Slice<'_>> {
        self.sections
            .borrow_with_sup(self.supplement.as_ref(), |section| {
                EndianSlice::new(section, LittleEndian)
            })
    }

    /// The names of all types and of all their fields, each once.
    pub fn names(&self) -> Vec<String> {
        let dwarf = self.borrowed();
        let types = Types::of(&dwarf);
        let mut names = HashSet::new();
        for unit in &types.units {
            let mut entries = unit.entries.entries();
            while let Ok(Some(entry)) = entries.next_dfs() {
                if is_type(entry) || entry.tag() == dw::DW_TAG_member {
                    names.extend(types.name(unit, entry));
                }
            }
        }
        let text = |name| String::from_utf8_lossy(name).into_owned();
        names.into_iter().map(text).collect()
    }

    /// The queries for all the fields of `TYPE`, or of the struct at `TYPE.FIELD…`.
    pub fn fields_of(&self, path: &str) -> Vec<String> {
        let dwarf = self.borrowed();
        let types = Types::of(&dwarf);
        let (outermost, _) = path.split_once('.').unwrap_or((path, ""));
        let mut fields = Vec::new();
        for unit in &types.units {
            types.each_named_type(unit, |name, entry| {
                if fields.is_empty()
                    && name == outermost.as_bytes()
                    && let Some((unit, definition)) = types.definition(unit, entry.clone())
                {
                    let mut listing = types::Listing::below(path, &mut fields);
                    types.list(unit, &definition, outermost, MAX_DEPTH, &mut listing);
                }
            });
            if !fields.is_empty() {
                break;
            }
        }
        fields
    }

    /// Answers each query that it can: `TYPE.FIELD.FIELD…` with the offset, `TYPE` with the size.
    pub fn answer<'q>(&self, queries: &[&'q str]) -> HashMap<&'q str, i64> {
        let dwarf = self.borrowed();
        let types = Types::of(&dwarf);
        let mut answers = HashMap::new();
        let mut open: Vec<(&str, Vec<&str>)> = queries
            .iter()
            .map(|query| (*query, query.split('.').collect()))
            .collect();
        for unit in &types.units {
            types.each_named_type(unit, |name, entry| {
                open.retain(|(query, path)| {
                    if path[0].as_bytes() != name {
                        return true;
                    }
                    let Some((unit, definition)) = types.definition(unit, entry.clone()) else {
                        return true;
                    };
                    let value = match &path[1..] {
                        [] => number(&definition, dw::DW_AT_byte_size),
                        fields => {
                            let mut visits = MAX_VISITS;
                            types.offset(unit, &definition, fields, MAX_DEPTH, &mut visits)
                        }
                    };
                    answers.extend(value.map(|value| (*query, value)));
                    false
                });
            });
            if open.is_empty() {
                break;
            }
        }
        answers
    }
}
