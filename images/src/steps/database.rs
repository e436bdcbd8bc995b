//! Reads what is installed in a tree from its package manager's own database.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use crate::digest;
use crate::io_error::{IoContext, IoError};
use crate::package::Package;
use crate::tree::Tree;

const DPKG: &str = "/var/lib/dpkg/status";
const APK: [&str; 2] = ["/lib/apk/db/installed", "/usr/lib/apk/db/installed"];
const PACMAN: &str = "/var/lib/pacman/local";
/// rpm's database has had three binary formats, so the tree's own `rpm` lists it in these files.
const RPM_BEFORE: &str = "/.stackproof-rpm-before";
const RPM_AFTER: &str = "/.stackproof-rpm-after";
const MAX_BYTES: u64 = 256 << 20;

type NamesAndVersions = BTreeSet<(String, String)>;

/// Puts a command that lists rpm's database before and after the user's commands.
pub(super) fn between_listings(commands: &[String]) -> Vec<String> {
    // Debian's rpm keeps its database in the home folder.
    let list = |file| {
        format!(
            "! command -v rpm >/dev/null || HOME=/root rpm --query --all \
             --queryformat '%{{NAME}} %|EPOCH?{{%{{EPOCH}}:}}|%{{VERSION}}-%{{RELEASE}}\\n' >{file}"
        )
    };
    [&[list(RPM_BEFORE)], commands, &[list(RPM_AFTER)]].concat()
}

/// The packages that `after` has and `before` had not, or had in another version.
pub(super) fn installed_since(before: &Tree, after: &Tree) -> Result<Vec<Package>, IoError> {
    let mut old = in_text_databases(before)?;
    old.extend(of_rpm(&read(after, RPM_BEFORE)?));
    let mut new = in_text_databases(after)?;
    new.extend(of_rpm(&read(after, RPM_AFTER)?));
    let packages = new.difference(&old).filter(|it| fits_a_lock(&it.0, &it.1));
    let package = |(name, version): &(String, String)| Package {
        name: name.clone(),
        version: version.clone(),
        sha256: digest::NONE.into(),
    };
    Ok(packages.map(package).collect())
}

/// This also leaves out apk's virtual packages, such as `.build-deps`, whose version is the time.
fn fits_a_lock(name: &str, version: &str) -> bool {
    let is_a_word = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_graphic());
    name.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
        && is_a_word(name)
        && is_a_word(version)
}

fn in_text_databases(tree: &Tree) -> Result<NamesAndVersions, IoError> {
    let mut found = of_dpkg(&read(tree, DPKG)?);
    for path in APK {
        found.extend(of_apk(&read(tree, path)?));
    }
    let folders = tree.host_path(PACMAN.as_ref()).and_then(fs::read_dir);
    for folder in folders.into_iter().flatten().flatten() {
        let description = Path::new(PACMAN).join(folder.file_name()).join("desc");
        found.extend(of_pacman(&read(tree, description)?));
    }
    Ok(found)
}

/// A file that the tree lacks is empty.
fn read(tree: &Tree, guest_path: impl AsRef<Path>) -> Result<String, IoError> {
    let mut bytes = Vec::new();
    if let Ok(path) = tree.host_path(guest_path.as_ref()) {
        File::open(&path)
            .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes))
            .doing("read", &path)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn field(paragraph: &str, label: &str) -> Option<String> {
    let value = paragraph
        .lines()
        .find_map(|line| line.strip_prefix(label))?;
    Some(value.trim().into())
}

/// A package that was removed stays listed for as long as its settings are there.
fn of_dpkg(status: &str) -> NamesAndVersions {
    let is_installed =
        |entry: &&str| field(entry, "Status:").is_some_and(|it| it.ends_with(" installed"));
    let entries = status.split("\n\n").filter(is_installed);
    entries
        .filter_map(|entry| field(entry, "Package:").zip(field(entry, "Version:")))
        .collect()
}

fn of_apk(installed: &str) -> NamesAndVersions {
    let entries = installed.split("\n\n");
    entries
        .filter_map(|entry| field(entry, "P:").zip(field(entry, "V:")))
        .collect()
}

fn of_pacman(description: &str) -> Option<(String, String)> {
    let value = |label| description.lines().skip_while(|&line| line != label).nth(1);
    Some((value("%NAME%")?.into(), value("%VERSION%")?.into()))
}

/// rpm lists each signing key as a package.
fn of_rpm(listing: &str) -> NamesAndVersions {
    let packages = listing.lines().filter_map(|line| line.split_once(' '));
    packages
        .filter(|(name, _)| *name != "gpg-pubkey")
        .map(|(name, version)| (name.into(), version.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed(before: &[(&str, &str)], after: &[(&str, &str)]) -> Vec<String> {
        let [before, after] = [before, after].map(|files| {
            let folder = tempfile::tempdir().unwrap();
            for (name, text) in files {
                let path = folder.path().join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
            folder
        });
        let packages = installed_since(&Tree::at(&before), &Tree::at(&after)).unwrap();
        Vec::from_iter(
            packages
                .iter()
                .map(|it| it.name.clone() + " " + &it.version),
        )
    }

    #[test]
    fn dpkg_gives_what_came_or_moved_and_not_what_was_removed() {
        let entry = |name, state, version| {
            format!(
                "Package: {name}\nStatus: {state}\nDescription: x\n Version: 0\nVersion: {version}\n\n"
            )
        };
        let kept = entry("dash", "install ok installed", "0.5");
        let before = kept.clone() + &entry("libc6", "install ok installed", "2.39-1");
        let after = [
            kept,
            entry("libc6", "install ok installed", "2.39-2"),
            entry("gcc", "deinstall ok config-files", "4:13"),
            entry("perl", "install reinstreq half-installed", "5.38"),
            entry("ruby", "hold ok installed", "1:3.2~ubuntu1"),
        ];
        let status = "var/lib/dpkg/status";
        assert_eq!(
            installed(&[(status, &before)], &[(status, &after.concat())]),
            ["libc6 2.39-2", "ruby 1:3.2~ubuntu1"]
        );
    }

    #[test]
    fn apk_gives_no_virtual_package() {
        let text = "C:Q1x=\nP:ruby\nV:3.4.4-r0\nA:x86_64\np:cmd:ruby=3.4.4-r0\nF:usr/bin\nR:ruby\n\n\
                    P:.build-deps\nV:20260101.120000\n\n";
        for path in ["lib/apk/db/installed", "usr/lib/apk/db/installed"] {
            assert_eq!(installed(&[], &[(path, text)]), ["ruby 3.4.4-r0"]);
        }
    }

    #[test]
    fn pacman_has_a_folder_for_each_package() {
        let files = [
            ("var/lib/pacman/local/ALPM_DB_VERSION", "9\n"),
            (
                "var/lib/pacman/local/ruby-3.4.5-1/desc",
                "%NAME%\nruby\n\n%VERSION%\n3.4.5-1\n\n%BASE%\nruby\n",
            ),
        ];
        assert_eq!(installed(&[], &files), ["ruby 3.4.5-1"]);
    }

    #[test]
    fn rpm_gives_no_key_and_nothing_that_would_break_the_lock() {
        let files = [
            (".stackproof-rpm-before", "bash 5.2-1.fc42\n"),
            (
                ".stackproof-rpm-after",
                "bash 5.2-1.fc42\ngpg-pubkey 105ef944-65ca83d1\nruby 1:3.4-2\nx two words\n-y 1\n",
            ),
        ];
        assert_eq!(installed(&[], &files), ["ruby 1:3.4-2"]);
    }
}
