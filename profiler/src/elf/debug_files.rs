//! Finds the separate files that hold a binary's symbols and DWARF.

use std::path::{Path, PathBuf};

use object::Object;

use super::{
    binary::Binary,
    dwarf::Dwarf,
    loader::{Loaded, Root, as_path},
};
use crate::Source;

const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// The fullest description of a module that its root has.
pub(crate) struct DebugFiles<'a> {
    module: &'a Loaded,
    separate: Option<Loaded>,
    /// `dwz` moves what the files of one package have in common into such a file.
    supplement: Option<Loaded>,
    headers: Option<Vec<u8>>,
}

impl<'a> DebugFiles<'a> {
    pub fn of(module: &'a Loaded, root: &dyn Root) -> Self {
        let binary = Binary::parse(&module.bytes).ok();
        let separate = binary.and_then(|binary| separate_file(&binary, root, &module.path));
        let supplement = supplement(separate.as_ref().unwrap_or(module), root);
        Self {
            module,
            separate,
            supplement,
            headers: root.headers(),
        }
    }

    /// The separate file if there is one, and else the module itself.
    pub fn fullest(&self) -> &[u8] {
        &self.separate.as_ref().unwrap_or(self.module).bytes
    }

    /// All that describes the module's types, the most direct first.
    pub fn types(&self) -> Vec<(Source, Dwarf<'_>)> {
        let supplement = self.supplement.as_ref().map(|file| &*file.bytes);
        let own = Dwarf::of(self.fullest(), supplement);
        let of_headers = self.headers.as_ref().and_then(|file| Dwarf::of(file, None));
        let found = [(Source::Dwarf, own), (Source::Headers, of_headers)].into_iter();
        Vec::from_iter(found.filter_map(|(source, dwarf)| Some((source, dwarf?))))
    }

    /// The build id of the next file that the DWARF needs and the root lacks.
    pub fn missing_build_id(&self) -> Option<Vec<u8>> {
        let fullest = object::File::parse(self.fullest()).ok()?;
        if self.separate.is_none() && fullest.section_by_name(".debug_info").is_none() {
            return Some(fullest.build_id().ok()??.into());
        }
        let (_, id) = fullest.gnu_debugaltlink().ok()??;
        self.supplement.is_none().then(|| id.into())
    }
}

/// Looks by build id, and then by debug link.
fn separate_file(binary: &Binary<'_>, root: &dyn Root, path: &Path) -> Option<Loaded> {
    let id = binary.file.build_id().ok().flatten();
    let link = binary.file.gnu_debuglink().ok().flatten();
    let folder = path.parent()?;
    let folders = [
        folder.into(),
        folder.join(".debug"),
        Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder)),
    ];
    let by_link = link
        .iter()
        .flat_map(|(name, _)| folders.iter().map(|folder| folder.join(as_path(name))));
    // Another build's debug file would give wrong offsets.
    let belongs = |file: &Loaded| match (id, link) {
        _ if file.path == path => false,
        (Some(id), _) => has_build_id(file, id),
        (None, link) => link.is_some_and(|(_, checksum)| crc32fast::hash(&file.bytes) == checksum),
    };
    id.and_then(path_of_build_id)
        .into_iter()
        .chain(by_link)
        .filter_map(|candidate| root.load(&candidate))
        .find(belongs)
}

fn supplement(file: &Loaded, root: &dyn Root) -> Option<Loaded> {
    let parsed = object::File::parse(&*file.bytes).ok()?;
    let (name, id) = parsed.gnu_debugaltlink().ok()??;
    let by_name = file.path.with_file_name(as_path(name));
    path_of_build_id(id)
        .into_iter()
        .chain([by_name])
        .filter_map(|candidate| root.load(&candidate))
        .find(|candidate| has_build_id(candidate, id))
}

fn path_of_build_id(id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(Path::new(DEBUG_FOLDER).join(format!(".build-id/{first:02x}/{rest}.debug")))
}

fn has_build_id(file: &Loaded, id: &[u8]) -> bool {
    object::File::parse(&*file.bytes).is_ok_and(|file| file.build_id().ok().flatten() == Some(id))
}
