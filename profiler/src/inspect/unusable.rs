//! Recognises the files that come from an interpreter, and that still have no facts.

use memchr::memmem;
use object::{LittleEndian, Object, ObjectSection, read::elf::ElfFile64};

use super::error::InspectError;
use crate::{elf, runtime::READERS};

/// A file that `objcopy --only-keep-debug` has made lists its code section, but holds none of it.
pub(super) fn debug_only(bytes: &[u8]) -> Option<InspectError> {
    let file = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
    if file.section_by_name(".text")?.file_range().is_some() {
        return None;
    }
    let symbols = elf::symbols(bytes);
    let mut descriptions = READERS.iter().map(|reader| &reader.description);
    let of = descriptions.find(|known| symbols.iter().any(|(name, _)| *name == known.marker));
    Some(InspectError::DebugOnly(
        of.map_or("a program or library", |known| known.title),
    ))
}

/// Finds an interpreter that exports nothing by the texts that its code needs.
pub(super) fn unexported(bytes: &[u8]) -> Option<InspectError> {
    let has = |text: &&str| memmem::find(bytes, text.as_bytes()).is_some();
    let mut descriptions = READERS.iter().map(|reader| &reader.description);
    let title = descriptions
        .find(|known| known.texts.iter().all(has))?
        .title;
    let file = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
    Some(
        if file
            .imports()
            .is_ok_and(|mut imports| imports.next().is_none())
        {
            InspectError::Static(title)
        } else {
            InspectError::Unexported(title)
        },
    )
}
