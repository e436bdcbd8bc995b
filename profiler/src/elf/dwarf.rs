//! Reads the sizes of types and the offsets of their fields from DWARF.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use gimli::{
    AttributeValue, DebugInfoOffset, DwarfSections, EndianSlice, LittleEndian, constants as dw,
};
use object::{Object, ObjectSection};

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Die<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;

/// The deepest nesting of typedefs, qualifiers and anonymous members. A damaged file can make them
/// circular.
const MAX_DEPTH: usize = 12;
/// The most entries that one query may visit.
const MAX_VISITS: usize = 100_000;

type Sections<'a> = DwarfSections<Cow<'a, [u8]>>;

pub(crate) struct Dwarf<'a> {
    sections: Sections<'a>,
    supplement: Option<Sections<'a>>,
}

fn sections_of(bytes: &[u8]) -> Option<Sections<'_>> {
    let file = object::File::parse(bytes).ok()?;
    file.section_by_name(".debug_info")
        .or_else(|| file.section_by_name(".debug_str"))?;
    let load = |id: gimli::SectionId| {
        use gimli::SectionId::{DebugAbbrev, DebugInfo, DebugLineStr, DebugStr, DebugStrOffsets};
        // The others are large, often compressed, and say nothing of types.
        let is_needed = matches!(
            id,
            DebugInfo | DebugAbbrev | DebugStr | DebugStrOffsets | DebugLineStr
        );
        match file.section_by_name(id.name()) {
            Some(section) if is_needed => section.uncompressed_data(),
            _ => Ok(Cow::Borrowed(&[][..])),
        }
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

/// A unit without its line program, whose section was not loaded.
fn unit<'a>(
    dwarf: &gimli::Dwarf<Slice<'a>>,
    header: gimli::UnitHeader<Slice<'a>>,
) -> Option<gimli::Unit<Slice<'a>>> {
    let abbreviations = dwarf.abbreviations(&header).ok()?;
    let root = header.entry(&abbreviations, header.root_offset()).ok()?;
    let str_offsets_base = match root.attr_value(dw::DW_AT_str_offsets_base) {
        Some(AttributeValue::DebugStrOffsetsBase(base)) => base,
        _ => gimli::DebugStrOffsetsBase(0),
    };
    Some(gimli::Unit {
        header,
        abbreviations,
        name: None,
        comp_dir: None,
        low_pc: 0,
        str_offsets_base,
        addr_base: gimli::DebugAddrBase(0),
        loclists_base: gimli::DebugLocListsBase(0),
        rnglists_base: gimli::DebugRngListsBase(0),
        line_program: None,
        dwo_id: None,
    })
}

/// A unit of the file, or of its supplement.
struct Unit<'a> {
    is_of_supplement: bool,
    entries: gimli::Unit<Slice<'a>>,
}

struct Types<'d, 'a> {
    dwarf: &'d gimli::Dwarf<Slice<'a>>,
    /// The file's own units come first, and each file's are in the order of their offsets.
    units: Vec<Unit<'a>>,
}

impl<'d, 'a> Types<'d, 'a> {
    fn of(dwarf: &'d gimli::Dwarf<Slice<'a>>) -> Self {
        let mut units = Vec::new();
        let supplement = dwarf.sup().map(|file| (file, true));
        for (file, is_of_supplement) in [(dwarf, false)].into_iter().chain(supplement) {
            let mut headers = file.units();
            while let Ok(Some(header)) = headers.next() {
                units.extend(unit(file, header).map(|entries| Unit {
                    is_of_supplement,
                    entries,
                }));
            }
        }
        Self { dwarf, units }
    }

    fn each_named_type(
        &self,
        unit: &Unit<'a>,
        mut visit: impl FnMut(&[u8], &Die<'a>),
    ) -> Option<()> {
        let mut tree = unit.entries.entries_tree(None).ok()?;
        let mut children = tree.root().ok()?.children();
        while let Some(child) = children.next().ok()? {
            let entry = child.entry();
            if is_type(entry)
                && let Some(name) = self.name(unit, entry)
            {
                visit(name, entry);
            }
        }
        Some(())
    }

    fn name(&self, unit: &Unit<'a>, entry: &Die<'a>) -> Option<&'a [u8]> {
        let file = if unit.is_of_supplement {
            self.dwarf.sup()?
        } else {
            self.dwarf
        };
        let name = file.attr_string(&unit.entries, entry.attr_value(dw::DW_AT_name)?);
        Some(name.ok()?.slice())
    }

    /// The struct or union behind typedefs and qualifiers, unless it is only declared.
    fn definition<'u>(
        &'u self,
        mut unit: &'u Unit<'a>,
        mut entry: Die<'a>,
    ) -> Option<(&'u Unit<'a>, Die<'a>)> {
        for _ in 0..MAX_DEPTH {
            match entry.tag() {
                dw::DW_TAG_structure_type | dw::DW_TAG_union_type => {
                    return entry
                        .attr_value(dw::DW_AT_declaration)
                        .is_none()
                        .then_some((unit, entry));
                }
                dw::DW_TAG_pointer_type | dw::DW_TAG_array_type => return None,
                _ => {}
            }
            let offset = match entry.attr_value(dw::DW_AT_type)? {
                AttributeValue::UnitRef(offset) => offset,
                AttributeValue::DebugInfoRef(offset) => {
                    unit = self.unit_at(unit.is_of_supplement, offset)?;
                    offset.to_unit_offset(&unit.entries.header)?
                }
                AttributeValue::DebugInfoRefSup(offset) => {
                    unit = self.unit_at(true, offset)?;
                    offset.to_unit_offset(&unit.entries.header)?
                }
                _ => return None,
            };
            entry = unit.entries.entry(offset).ok()?;
        }
        None
    }

    fn unit_at(&self, is_of_supplement: bool, offset: DebugInfoOffset) -> Option<&Unit<'a>> {
        let later = self.units.partition_point(|unit| {
            let place = (
                unit.is_of_supplement,
                unit.entries.header.debug_info_offset(),
            );
            place <= (is_of_supplement, Some(offset))
        });
        let unit = self.units.get(later.checked_sub(1)?)?;
        (unit.is_of_supplement == is_of_supplement).then_some(unit)
    }

    fn offset(
        &self,
        unit: &Unit<'a>,
        outer: &Die<'a>,
        path: &[&str],
        depth: usize,
        visits: &mut usize,
    ) -> Option<i64> {
        let depth = depth.checked_sub(1)?;
        let mut tree = unit.entries.entries_tree(Some(outer.offset())).ok()?;
        let mut members = tree.root().ok()?.children();
        while let Some(member) = members.next().ok()? {
            *visits = visits.checked_sub(1)?;
            let member = member.entry();
            if member.tag() != dw::DW_TAG_member {
                continue;
            }
            let rest = match self.name(unit, member) {
                Some(name) if name == path[0].as_bytes() => &path[1..],
                Some(_) => continue,
                None => path,
            };
            let bits = || number(member, dw::DW_AT_data_bit_offset).map(|bits| bits / 8);
            let start = number(member, dw::DW_AT_data_member_location)
                .or_else(bits)
                .unwrap_or(0);
            if rest.is_empty() {
                return Some(start);
            }
            let inner = self.definition(unit, member.clone());
            if let Some(within) =
                inner.and_then(|(unit, inner)| self.offset(unit, &inner, rest, depth, visits))
            {
                return start.checked_add(within);
            }
        }
        None
    }
}

fn is_type(entry: &Die<'_>) -> bool {
    matches!(
        entry.tag(),
        dw::DW_TAG_structure_type | dw::DW_TAG_union_type | dw::DW_TAG_typedef
    )
}

fn number(entry: &Die<'_>, attribute: gimli::DwAt) -> Option<i64> {
    entry.attr_value(attribute)?.udata_value()?.try_into().ok()
}
