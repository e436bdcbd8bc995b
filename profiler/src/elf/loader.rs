//! Finds the libraries that a program loads.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use object::{elf, read::elf::ProgramHeader};

use super::binary::{Binary, LE};

const MAX_FILE_BYTES: u64 = 2 << 30;
const MAX_LIBRARIES: usize = 64;

/// A filesystem as a guest or a process sees it.
pub trait Root {
    /// An ELF file whose DWARF has the types of the interpreter's headers, if those were compiled.
    fn headers(&self) -> Option<Vec<u8>> {
        None
    }

    /// The file at `path`, if there is one.
    fn load(&self, path: &Path) -> Option<Loaded>;

    /// Folders that are searched for libraries before the standard ones.
    fn library_path(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

#[derive(Clone)]
pub struct Loaded {
    /// The path within its root, with links resolved, as a process's maps name it.
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl std::fmt::Debug for Loaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({} bytes)", self.path.display(), self.bytes.len())
    }
}

/// Like [`fs::read`], but refuses what would block or never end.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    let refusal = match metadata.len() {
        _ if metadata.is_dir() => "it is a folder",
        _ if !metadata.is_file() => "it is not a regular file",
        length if length > MAX_FILE_BYTES => "it is larger than 2 GiB",
        length => {
            let mut bytes = Vec::with_capacity(length as usize);
            File::open(path)?
                .take(MAX_FILE_BYTES)
                .read_to_end(&mut bytes)?;
            return Ok(bytes);
        }
    };
    Err(io::Error::other(refusal))
}

/// The loader of `program` and the libraries that it names itself, each by that name.
/// A library that is not in `root` has no file.
pub(crate) fn libraries(
    root: &dyn Root,
    path: &Path,
    program: &Binary<'_>,
    opens: Option<&Path>,
    mut is_new: impl FnMut(&Path) -> bool,
) -> Vec<(PathBuf, Option<Loaded>)> {
    let origin = path.parent().unwrap_or(path).to_string_lossy();
    let listed = program.dynamic_strings(&[elf::DT_RPATH, elf::DT_RUNPATH]);
    let listed = listed
        .iter()
        .map(|list| list.to_string_lossy().replace("${ORIGIN}", "$ORIGIN"));
    let mut folders: Vec<PathBuf> = listed
        .flat_map(|list| {
            list.split(':')
                .map(|one| one.replace("$ORIGIN", &origin).into())
                .collect::<Vec<_>>()
        })
        .collect();
    folders.truncate(MAX_LIBRARIES);
    folders.extend(root.library_path());
    let multiarch = format!("{}-linux-gnu", program.arch);
    for prefix in ["/usr/local", "/", "/usr"].map(Path::new) {
        folders.extend([
            prefix.join("lib").join(&multiarch),
            prefix.join("lib64"),
            prefix.join("lib"),
        ]);
    }

    let loader = program
        .header(elf::PT_INTERP)
        .and_then(|header| header.interpreter(LE, program.file.data()).ok()?);
    let names = loader
        .map(as_path)
        .into_iter()
        .chain(program.dynamic_strings(&[elf::DT_NEEDED]))
        .chain(opens);
    let fits =
        |file: &Loaded| super::identify::arch(&file.bytes).is_ok_and(|arch| arch == program.arch);
    let find = |name: &Path| {
        folders
            .iter()
            .filter_map(|folder| root.load(&folder.join(name)))
            .find(fits)
    };
    names
        .take(MAX_LIBRARIES)
        .filter(|name| is_new(name))
        .map(|name| (name.to_owned(), find(name)))
        .collect()
}

impl<'a> Binary<'a> {
    fn dynamic_strings(&self, tags: &[elf::DynamicTag]) -> Vec<&'a Path> {
        let Ok(table) = self.file.elf_dynamic_table() else {
            return Vec::new();
        };
        let wanted = table.iter().filter(|entry| tags.contains(&entry.tag));
        wanted
            .filter_map(|entry| table.string(entry).ok().map(as_path))
            .collect()
    }
}

pub(super) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
