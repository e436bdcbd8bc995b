//! Walks the types that DWARF describes, across units and into a supplement.

use gimli::{AttributeValue, DebugInfoOffset, EndianSlice, LittleEndian, constants as dw};

pub(super) type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Die<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;

/// The deepest nesting of typedefs, qualifiers and anonymous members. A damaged file can make them
/// circular.
pub(super) const MAX_DEPTH: usize = 12;
/// The most entries that one query may visit.
pub(super) const MAX_VISITS: usize = 100_000;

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
pub(super) struct Unit<'a> {
    is_of_supplement: bool,
    pub entries: gimli::Unit<Slice<'a>>,
}

pub(super) struct Types<'d, 'a> {
    dwarf: &'d gimli::Dwarf<Slice<'a>>,
    /// The file's own units come first, and each file's are in the order of their offsets.
    pub units: Vec<Unit<'a>>,
}

impl<'d, 'a> Types<'d, 'a> {
    pub fn of(dwarf: &'d gimli::Dwarf<Slice<'a>>) -> Self {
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

    pub fn each_named_type(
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

    pub fn name(&self, unit: &Unit<'a>, entry: &Die<'a>) -> Option<&'a [u8]> {
        let file = if unit.is_of_supplement {
            self.dwarf.sup()?
        } else {
            self.dwarf
        };
        let name = file.attr_string(&unit.entries, entry.attr_value(dw::DW_AT_name)?);
        Some(name.ok()?.slice())
    }

    /// The struct or union behind typedefs and qualifiers, unless it is only declared.
    pub fn definition<'u>(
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

    pub fn offset(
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

    /// Lists the members of `outer`, whose own query is `path`. A member's struct is opened if it is
    /// on the way to what was asked for, or if it has no name to be asked for by.
    pub fn list(
        &self,
        unit: &Unit<'a>,
        outer: &Die<'a>,
        path: &str,
        depth: usize,
        listing: &mut Listing<'_>,
    ) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        let mut tree = unit.entries.entries_tree(Some(outer.offset())).ok()?;
        let mut members = tree.root().ok()?.children();
        while let Some(member) = members.next().ok()? {
            listing.visits = listing.visits.checked_sub(1)?;
            let member = member.entry();
            if member.tag() != dw::DW_TAG_member {
                continue;
            }
            let name = self.name(unit, member).map(String::from_utf8_lossy);
            let own_path = match &name {
                Some(name) => format!("{path}.{name}"),
                None => path.to_owned(),
            };
            let is_wanted = own_path.starts_with(&listing.prefix);
            if is_wanted && name.is_some() {
                listing.fields.push(own_path.clone());
            }
            let is_on_the_way = listing.prefix.starts_with(&format!("{own_path}."));
            if let Some((unit, inner)) = self.definition(unit, member.clone())
                && (is_on_the_way || is_wanted && self.name(unit, &inner).is_none())
            {
                self.list(unit, &inner, &own_path, depth, listing);
            }
        }
        Some(())
    }
}

/// The fields that have been found below one query.
pub(super) struct Listing<'f> {
    prefix: String,
    fields: &'f mut Vec<String>,
    visits: usize,
}

impl<'f> Listing<'f> {
    pub fn below(path: &str, fields: &'f mut Vec<String>) -> Self {
        Self {
            prefix: format!("{path}."),
            fields,
            visits: MAX_VISITS,
        }
    }
}

pub(super) fn is_type(entry: &Die<'_>) -> bool {
    matches!(
        entry.tag(),
        dw::DW_TAG_structure_type | dw::DW_TAG_union_type | dw::DW_TAG_typedef
    )
}

pub(super) fn number(entry: &Die<'_>, attribute: gimli::DwAt) -> Option<i64> {
    entry.attr_value(attribute)?.udata_value()?.try_into().ok()
}
