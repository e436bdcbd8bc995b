//! Fetches a suite's package lists with mmdebstrap, which knows the archive and checks its
//! signatures.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::apt;
use super::error::Result;
use super::request::{Scope, Selection, Suite};
use super::services::Service;
use crate::cache::{Cache, FetchError, remove_folder};
use crate::ending::Unfinished;
use crate::io_error::IoContext;
use crate::platform::Platform;
use crate::tool::{Job, ToolError};

const SOURCES: &str = "etc/apt/sources.list";
const WORK: &str = "work";
const LISTS: &str = "var/lib/apt/lists";
/// This hook runs before mmdebstrap fetches the lists, so those of the sources get the same checks.
const ADD_SOURCE_LISTS: &str =
    r#"--setup-hook=sed -i '/^deb /{p;s/^deb/deb-src/}' "$1/etc/apt/sources.list""#;
/// This hook keeps the first line of the sources, which is the main archive's, so that the updates
/// and security suites are not even fetched.
const KEEP_MAIN_ARCHIVE: &str = r#"--setup-hook=sed -i '2,$d' "$1/etc/apt/sources.list""#;
/// This hook adds the suite that a suite of backports builds on.
const ADD_SUITE_BELOW: &str =
    r#"--setup-hook=sed -i '1{p;s/-backports / /}' "$1/etc/apt/sources.list""#;

/// Makes `folder` into a root for apt, with lists and with nothing installed. A suite that its
/// mirror does not give may have moved to the archive of old suites.
pub(super) fn fetch(
    folder: &Path,
    suite: &Suite,
    platform: Platform,
    selection: Selection,
    scope: Scope,
) -> Result<()> {
    let from = |suite| fetch_from_mirror(folder, suite, platform, selection, scope);
    let error = match from(suite) {
        Err(error) if scope == Scope::Main && error.may_mean_gone() => error,
        fetched => return fetched,
    };
    let Some(archive) = Service::OldSuites.url(suite) else {
        return Err(error);
    };
    tracing::info!("looking for {} among Debian's old suites", suite.name);
    remove_folder(&folder.join(WORK))?;
    let archived = Suite {
        mirror: Some(archive),
        ..suite.clone()
    };
    from(&archived).map_err(|_| error)
}

fn fetch_from_mirror(
    folder: &Path,
    suite: &Suite,
    platform: Platform,
    selection: Selection,
    scope: Scope,
) -> Result<()> {
    let is_of_backports = suite.is_of_backports();
    let Suite {
        name: suite,
        mirror,
        keyring,
    } = suite;
    let of_sources = selection == Selection::Upstream;
    // The host's settings can hold a proxy's password, so they stay in the part that is removed.
    let work = folder.join(WORK);
    let settings = work.join("apt.conf");
    let bootstrap = work.join("root");
    apt::quoted(&bootstrap)?;
    fs::create_dir(&work).doing("create", &work)?;
    apt::write_private(&settings, &apt::host_settings()?)?;
    let keys = keyring.as_deref().map(readable_copy).transpose()?;
    let _unfinished = keys
        .as_ref()
        .map(|(folder, _)| Unfinished::at(folder.path()));
    // mmdebstrap finds Debian's keyring for a bare URL, which a host that is not Debian needs.
    let source = mirror.as_ref().map(|mirror| {
        if keyring.is_none() && mirror.starts_with("http") {
            mirror.clone()
        } else {
            format!("deb {mirror} {suite} main")
        }
    });
    let job = Job {
        tool: "mmdebstrap",
        task: format!("fetch the package lists of Debian {suite} for {platform}"),
        advice: "check the suite's name, the network, and that the keyring has the archive's key",
        deadline: Duration::from_mins(10),
    };
    job.run(|command| {
        // `extract` runs no maintainer script, which is the danger that the chrootless check is
        // for.
        command.args([
            "--variant=extract",
            "--mode=chrootless",
            "--skip=cleanup",
            "--skip=check/chrootless",
        ]);
        // No package is asked for: an old suite's updates name files that have been removed.
        command.arg("--format=directory");
        command
            .arg(format!("--architectures={platform}"))
            .arg("--aptopt")
            .arg(&settings);
        if scope == Scope::Main {
            command.arg(KEEP_MAIN_ARCHIVE);
        }
        if is_of_backports {
            command.arg(ADD_SUITE_BELOW);
        }
        if of_sources {
            command.arg(ADD_SOURCE_LISTS);
        }
        // apt trusts one file and one folder. With both named, none of the host's keys counts.
        let trusted = keys
            .iter()
            .flat_map(|(folder, file)| [file.as_path(), folder.path()]);
        command.args(trusted.flat_map(|path| [Path::new("--keyring"), path]));
        command.arg("--").arg(suite).arg(&bootstrap).args(source)
    })?;

    for needed in [
        "etc/apt/preferences.d",
        "var/lib/apt",
        "var/cache/apt/archives/partial",
    ] {
        fs::create_dir_all(folder.join(needed)).doing("create a folder in", folder)?;
    }
    fs::rename(bootstrap.join(LISTS), folder.join(LISTS)).doing("move the lists into", folder)?;
    if of_sources {
        remove_binary_lists(&folder.join(LISTS))?;
    }
    let sources =
        fs::read_to_string(bootstrap.join(SOURCES)).doing("read", &bootstrap.join(SOURCES))?;
    let kind = if of_sources { "deb-src " } else { "deb " };
    let kept: String = sources
        .lines()
        .filter(|line| line.starts_with(kind))
        .flat_map(|line| [line, "\n"])
        .collect();
    if kept.is_empty() {
        return Err(ToolError::Answer {
            tool: "mmdebstrap",
            answer: sources,
        }
        .into());
    }
    fs::write(folder.join(SOURCES), kept).doing("write the sources in", folder)?;
    Ok(remove_folder(&work)?)
}

/// mmdebstrap cannot do without them.
fn remove_binary_lists(lists: &Path) -> Result<()> {
    for entry in fs::read_dir(lists).doing("list", lists)?.flatten() {
        if entry.file_name().to_string_lossy().contains("_Packages") {
            fs::remove_file(entry.path()).doing("remove", &entry.path())?;
        }
    }
    Ok(())
}

/// Removes apt's indexes of the lists, which are twice their size and take a second to make again.
pub fn drop_apt_indexes(cache: &Cache) {
    let suites = fs::read_dir(cache.root().join("lists")).into_iter();
    for suite in suites.flatten().flatten() {
        // Most have none by now. An apt that has one open goes on reading it.
        let _ = fs::remove_file(suite.path().join("var/cache/apt/pkgcache.bin"));
    }
}

/// Under root, apt checks signatures as a user who may not be able to read the user's folders.
fn readable_copy(keyring: &Path) -> Result<(TempDir, PathBuf)> {
    let copy = || {
        let folder = tempfile::Builder::new()
            .prefix("stackproof-")
            .tempdir_in("/tmp")?;
        let bytes = fs::read(keyring)?;
        let file = folder.path().join(if bytes.starts_with(b"-----") {
            "keys.asc"
        } else {
            "keys.gpg"
        });
        fs::write(&file, bytes)?;
        fs::set_permissions(&file, Permissions::from_mode(0o644))?;
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).map(|()| (folder, file))
    };
    Ok(copy().doing("copy the keyring", keyring)?)
}
