//! Keeps wheels by their digest, and unpacks them.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::error::{PipError, Result};
use super::requirements::normal_name;
use crate::cache::{Cache, CacheError};
use crate::digest;
use crate::io_error::IoContext;
use crate::package::Package;
use crate::tree::Unpacker;

const KIND: &str = "wheels";
const FILE: &str = "package.whl";
const COMMANDS: &str = "bin";
const MAX_ENTRY_POINTS_BYTES: u64 = 1 << 20;

pub(super) fn is_stored(cache: &Cache, package: &Package) -> bool {
    cache.used(KIND, &package.sha256).join(FILE).exists()
}

/// Moves the wheels that pip has left in a folder into the cache.
pub(super) fn store_all(cache: &Cache, folder: &Path) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    for entry in fs::read_dir(folder).doing("list", folder)? {
        let path = entry.doing("list", folder)?.path();
        if path.extension() != Some("whl".as_ref()) {
            continue;
        }
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let [name, version, _, ..] = file_name.split('-').collect::<Vec<_>>()[..] else {
            return Err(PipError::NotAWheel(file_name.as_ref().into()));
        };
        let sha256 = digest::of_file(&path)?;
        cache.entry(KIND, &sha256, |entry| {
            fs::rename(&path, entry.join(FILE)).doing("store", &path)
        })?;
        packages.push(Package {
            name: normal_name(name),
            version: version.into(),
            sha256,
        });
    }
    packages.sort();
    Ok(packages)
}

/// Unpacks a wheel's modules into the folder `at` of the tree at `root`.
pub(super) fn unpack(cache: &Cache, package: &Package, root: &Path, at: &Path) -> Result<()> {
    let path = cache.checked(KIND, &package.sha256, FILE)?;
    unpack_file(&path, root, at).map_err(|cause| CacheError::Unpack { path, cause })?;
    Ok(())
}

fn unpack_file(path: &Path, root: &Path, at: &Path) -> io::Result<()> {
    let mut zip = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
    let mut unpacker = Unpacker::new(root);
    for index in 0..zip.len() {
        let member = zip.by_index(index)?;
        if member.name().ends_with(".dist-info/entry_points.txt") {
            let name = at.join(member.name());
            let text = io::read_to_string(member.take(MAX_ENTRY_POINTS_BYTES))?;
            let commands = console_scripts(&text);
            let commands = commands.map(|(name, script)| (at.join(COMMANDS).join(name), script));
            for (path, text) in commands.chain([(name, text.clone())]) {
                unpacker.add_file(&path, text.len() as u64, text.as_bytes())?;
            }
        } else if member.is_file()
            && let Some(name) = installed_name(Path::new(member.name()))
        {
            let size = member.size();
            unpacker.add_file(&at.join(name), size, member.take(size))?;
        }
    }
    Ok(())
}

/// The name and the text of each command that a wheel asks its installer to write.
fn console_scripts(entry_points: &str) -> impl Iterator<Item = (&str, String)> {
    let lines = entry_points.lines().map(str::trim);
    let section = lines
        .skip_while(|line| *line != "[console_scripts]")
        .skip(1);
    let section = section.take_while(|line| !line.starts_with('['));
    section.filter_map(|line| {
        let (name, target) = line.split_once('=')?;
        let (module, function) = target.split('[').next()?.trim().split_once(':')?;
        let script =
            format!("#!python\nimport sys, {module} as module\nsys.exit(module.{function}())\n");
        Some((name.trim(), script))
    })
}

/// A wheel's folder `NAME.data` can hold modules and commands too, beside headers that are left out.
fn installed_name(name: &Path) -> Option<PathBuf> {
    let mut parts = name.iter().skip_while(|part| *part == "/");
    let first = parts.next()?;
    if Path::new(first).extension() != Some("data".as_ref()) {
        return Some([first].into_iter().chain(parts).collect());
    }
    match parts.next()?.to_str()? {
        "purelib" | "platlib" => Some(parts.collect()),
        "scripts" => Some(Path::new(COMMANDS).join(parts.collect::<PathBuf>())),
        _ => None,
    }
}
