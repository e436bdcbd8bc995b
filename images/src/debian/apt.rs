//! Has the host's apt resolve and download from our own lists, apart from the host's packages.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::{DebianError, Result};
use super::request::{SOURCE_PREFIX, Selection, Suite};
use crate::io_error::IoContext;
use crate::package::Package;
use crate::platform::Platform;
use crate::tool::{Job, ToolError};

/// sid keeps the image, the modules and the list of built-in ones in packages of their own.
const KERNEL_PREFIXES: [&str; 4] = [
    "linux-base-",
    "linux-image-",
    "linux-binary-",
    "linux-modules-",
];
/// These settings are not inherited: extra indexes cost time, and `Allow…` would accept an unsigned
/// archive.
const HOST_ONLY_SETTINGS: [&str; 3] = [
    "acquire::indextargets",
    "acquire::languages",
    "acquire::allow",
];
/// Without `--only-source`, apt would take the name for a binary package's first.
const GET_UPSTREAM: [&str; 4] = ["source", "--only-source", "--download-only", "--tar-only"];

#[derive(Debug)]
pub(super) struct Apt {
    config: PathBuf,
    downloads: PathBuf,
    archive: String,
}

impl Apt {
    pub(super) fn new(
        lists: &Path,
        scratch: &Path,
        archive: String,
        suite: &Suite,
        platform: Platform,
    ) -> Result<Self> {
        let config = scratch.join("apt.conf");
        let downloads = scratch.join("downloads");
        let host = host_settings()?;
        let lists = quoted(lists)?;
        // apt takes a backport only if it is told to.
        let preferred = if suite.is_of_backports() {
            &suite.name
        } else {
            ""
        };
        // apt adds Essential packages to every install unless the list is forced to be empty.
        let settings = format!(
            r#"{host}
            Dir {lists};
            Dir::State::Status "/dev/null";
            Dir::Etc::Parts "/dev/null";
            Dir::Cache::srcpkgcache "";
            APT::Architecture "{platform}";
            APT::Architectures "{platform}";
            APT::Default-Release "{preferred}";
            APT::Install-Recommends "false";
            APT::Get::Assume-Yes "true";
            APT::Cmd::Pattern-Only "true";
            Acquire::ForceHash "sha256";
            pkgCacheGen::ForceEssential ",";
            "#
        );
        write_private(&config, &settings)?;
        fs::create_dir(&downloads).doing("create", &downloads)?;
        Ok(Self {
            config,
            downloads,
            archive,
        })
    }

    /// Returns the packages sorted by name.
    pub(super) fn resolve(&self, selection: Selection, names: &[&str]) -> Result<Vec<Package>> {
        let job = Job {
            tool: "apt-get",
            task: format!("resolve {} in Debian {}", names.join(", "), self.archive),
            advice: "check that the suite has these packages for this architecture",
            deadline: Duration::from_mins(5),
        };
        let verb: &[&str] = match selection {
            Selection::WithDependencies | Selection::KernelFiles => &["install"],
            Selection::Alone => &["download"],
            Selection::Upstream => &GET_UPSTREAM,
        };
        let answer = self.run(job, &[verb, &["--print-uris"]].concat(), names)?;
        let mut packages = answer
            .lines()
            .filter(|line| line.starts_with('\''))
            .filter(|line| selection != Selection::Upstream || is_upstream_tarball(line))
            .map(|line| {
                parse_uri(line).ok_or_else(|| ToolError::Answer {
                    tool: "apt-get",
                    answer: line.into(),
                })
            })
            .collect::<Result<Vec<_>, _>>()?;
        if selection == Selection::KernelFiles {
            packages.retain(|package| {
                KERNEL_PREFIXES
                    .iter()
                    .any(|prefix| package.name.starts_with(prefix))
            });
        }
        if packages.is_empty() {
            return Err(ToolError::Answer {
                tool: "apt-get",
                answer,
            }
            .into());
        }
        packages.sort();
        Ok(packages)
    }

    /// Tells of each package whether the lists have a file with its digest.
    pub(super) fn offers(&self, selection: Selection, packages: &[&Package]) -> Vec<bool> {
        let job = Job {
            tool: "apt-cache",
            task: format!("read the lists of Debian {}", self.archive),
            advice: "install apt again",
            deadline: Duration::from_mins(5),
        };
        let verb: &[&str] = if selection == Selection::Upstream {
            &["showsrc", "--only-source"]
        } else {
            &["show"]
        };
        let names = packages.iter().map(|package| &package.name);
        let names: Vec<_> = names
            .map(|name| name.trim_start_matches(SOURCE_PREFIX))
            .collect();
        // This fails if the lists have none of the names.
        let records = self.run(job, verb, &names).unwrap_or_default();
        let is_listed = |package: &&Package| records.contains(&package.sha256);
        packages.iter().map(is_listed).collect()
    }

    /// Returns the folder that holds the files.
    pub(super) fn download(&self, selection: Selection, packages: &[&Package]) -> Result<PathBuf> {
        let job = Job {
            tool: "apt-get",
            task: format!("download from Debian {}", self.archive),
            advice: "check the network and apt's proxy settings",
            deadline: Duration::from_mins(30),
        };
        // apt cannot pin an upstream version. If it fetches another, the digest tells.
        let pin = |package: &&Package| match package.name.strip_prefix(SOURCE_PREFIX) {
            Some(name) => name.to_owned(),
            None => format!("{}={}", package.name, package.version),
        };
        let verb: &[&str] = if selection == Selection::Upstream {
            &GET_UPSTREAM
        } else {
            &["download"]
        };
        let pins: Vec<_> = packages.iter().map(pin).collect();
        self.run(job, &[verb, &["-oAcquire::Retries=3"]].concat(), &pins)?;
        Ok(self.downloads.clone())
    }

    fn run(&self, job: Job, action: &[&str], names: &[impl AsRef<str>]) -> Result<String> {
        let answer = job.run(|command| {
            command
                .env("APT_CONFIG", &self.config)
                .current_dir(&self.downloads);
            command
                .arg("--quiet")
                .args(action)
                .arg("--")
                .args(names.iter().map(AsRef::as_ref))
        })?;
        Ok(answer)
    }
}

/// Returns the settings with which the host's apt reaches the network: proxies, certificates,
/// time-outs.
pub(super) fn host_settings() -> Result<String> {
    let job = Job {
        tool: "apt-config",
        task: "read the host's settings".into(),
        advice: "mend the files in /etc/apt",
        deadline: Duration::from_mins(1),
    };
    Ok(inherited(
        &job.run(|command| command.args(["dump", "--no-empty"]))?,
    ))
}

fn inherited(dump: &str) -> String {
    let passed_on = |line: &&str| {
        let line = line.to_ascii_lowercase();
        line.starts_with("acquire::")
            && !HOST_ONLY_SETTINGS
                .iter()
                .any(|prefix| line.starts_with(prefix))
    };
    dump.lines()
        .filter(passed_on)
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// Only the user may read the file, because settings can hold a proxy's password.
pub(super) fn write_private(path: &Path, settings: &str) -> Result<()> {
    let file = fs::File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path);
    Ok(file
        .and_then(|mut file| file.write_all(settings.as_bytes()))
        .doing("write", path)?)
}

/// Quotes a path for apt's configuration, which has no escapes.
pub(super) fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(['"', '\n']));
    text.map(|text| format!("\"{text}\""))
        .ok_or_else(|| DebianError::PathUnfitForApt(path.to_owned()))
}

/// A source package also has the tarball's signature and Debian's own tarball, which do not count.
fn is_upstream_tarball(line: &str) -> bool {
    let file = line.split_whitespace().nth_back(2).unwrap_or_default();
    file.rsplit_once('.')
        .is_some_and(|(stem, _compression)| stem.ends_with(".orig.tar"))
}

/// Parses `'URI' FILE SIZE SHA256:DIGEST`, where the file is `NAME_VERSION_ARCH.deb` or
/// `NAME_VERSION.orig.tar.*`.
fn parse_uri(line: &str) -> Option<Package> {
    let mut fields = line.split_whitespace().rev();
    let sha256 = fields.next()?.strip_prefix("SHA256:")?;
    let file = fields.nth(1)?;
    let (name, rest) = file.split_once('_')?;
    let (name, version) = match rest.rsplit_once(".orig.tar.") {
        Some((version, _compression)) => (format!("{SOURCE_PREFIX}{name}"), version),
        None => (name.to_owned(), rest.rsplit_once('_')?.0),
    };
    if sha256.len() != 64 || !sha256.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    Some(Package {
        name,
        version: version.replace("%3a", ":"),
        sha256: sha256.to_ascii_lowercase(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_version_with_an_epoch() {
        let sha256 = "0f".repeat(32);
        let line = format!(
            "'http://mirror.invalid/z.deb' zlib1g_1%3a1.3.dfsg-1+b1_arm64.deb 85100 SHA256:{sha256}"
        );
        let expected = Package {
            name: "zlib1g".into(),
            version: "1:1.3.dfsg-1+b1".into(),
            sha256,
        };
        assert_eq!(parse_uri(&line), Some(expected));
        assert_eq!(
            parse_uri("'http://mirror.invalid/z.deb' z_1_all.deb 1 MD5Sum:00"),
            None
        );
    }

    #[test]
    fn takes_only_the_upstream_tarball_of_a_source_package() {
        let sha256 = "0f".repeat(32);
        let lines = [
            "3.13.5-2.dsc",
            "3.13.5.orig.tar.xz",
            "3.13.5.orig.tar.xz.asc",
            "3.13.5-2.debian.tar.xz",
        ]
        .map(|file| format!("'http://mirror.invalid/p' python3.13_{file} 963 SHA256:{sha256}"));
        assert_eq!(
            lines.each_ref().map(|line| is_upstream_tarball(line)),
            [false, true, false, false]
        );
        let expected = Package {
            name: "src:python3.13".into(),
            version: "3.13.5".into(),
            sha256,
        };
        assert_eq!(parse_uri(&lines[1]), Some(expected));
    }

    #[test]
    fn inherits_the_proxy_but_not_leave_to_skip_signatures() {
        let dump = "APT::Architecture \"amd64\";\n\
                    Acquire::AllowInsecureRepositories \"1\";\n\
                    Acquire::http::Proxy \"http://proxy.invalid\";\n\
                    Acquire::IndexTargets::deb::DEP-11::KeepCompressed \"true\";\n";
        assert_eq!(
            inherited(dump),
            "Acquire::http::Proxy \"http://proxy.invalid\";\n"
        );
    }
}
