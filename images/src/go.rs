//! Programs that `go install` builds for a guest. A lock pins the module's version and the checksum
//! that `go.sum` would have for it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::cache::{Cache, CacheError, FetchError, Policy};
use crate::digest;
use crate::io_error::{IoContext, IoError};
use crate::package::Package;
use crate::platform::Platform;
use crate::tool::{Job, ToolError, find_tool};

/// An entry of this kind holds one file, which is named by its SHA-256.
pub(crate) const KIND: &str = "go";
const REQUEST_START: &str = "go ";

#[derive(Clone, Debug)]
pub struct Program {
    path: String,
    version: String,
    /// Whether `--latest` takes the newest release in place of this version.
    floats: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum GoError {
    #[error(
        "{0} is not in the cache, and building it takes Go; install that from go.dev or your distro, \
         or give a binary with `--profiler NAME=PATH`"
    )]
    NoGo(String),

    #[error(
        "{0} does not have the checksum that the lock pins; if that is expected, run `stackproof update`"
    )]
    OtherChecksum(String),

    #[error(transparent)]
    Cache(#[from] CacheError),

    #[error(transparent)]
    Io(#[from] IoError),

    #[error(transparent)]
    Tool(#[from] ToolError),
}

impl FetchError for GoError {
    /// A version of a module is never withdrawn from its proxy.
    fn may_mean_gone(&self) -> bool {
        false
    }
}

impl Program {
    /// Takes `MODULE@VERSION`. A package within a module serves too.
    pub fn named(text: &str, floats: bool) -> Result<Self, String> {
        let is_plain = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part
                    .chars()
                    .all(|it| it.is_ascii_alphanumeric() || "-._~/+".contains(it))
        };
        match text.trim().split_once('@') {
            Some((path, version)) if is_plain(path) && is_plain(version) => Ok(Self {
                path: path.into(),
                version: version.into(),
                floats,
            }),
            _ => Err(format!(
                "{text:?} is not MODULE@VERSION, such as example.org/profiler@v1.2.0"
            )),
        }
    }
}

/// Gives the program's module, and its file in the cache. Go runs only if the cache lacks that.
pub fn build(
    cache: &Cache,
    program: &Program,
    platform: Platform,
) -> Result<(Package, PathBuf), GoError> {
    let Program {
        path,
        version,
        floats,
    } = program;
    let request = match floats {
        true => format!("{REQUEST_START}{platform}: {path}"),
        false => format!("{REQUEST_START}{platform}: {path}@{version}"),
    };
    let wanted = match cache.policy() {
        Policy::Latest if *floats => "latest",
        _ => version,
    };
    let builder = Builder {
        cache,
        path,
        platform,
    };
    // Cells that want the same program wait for one build.
    let _building = cache.lock("go-requests", &request)?;
    let resolve = || Ok(vec![builder.install(wanted)?]);
    let fetch = |pinned: &[Package]| {
        for module in pinned.iter().filter(|it| builder.stored(it).is_none()) {
            if builder.install(&module.version)? != *module {
                return Err(GoError::OtherChecksum(format!("{path}@{}", module.version)));
            }
        }
        Ok(())
    };
    let modules = cache.resolved(&request, resolve, fetch)?;
    let built = modules
        .into_iter()
        .find_map(|it| Some((builder.stored(&it)?, it)));
    let (file, module) = built.ok_or_else(|| CacheError::NotLocked(request.clone()))?;
    cache.note_built_file(request, file.clone());
    Ok((module, file))
}

/// The checksums of such a request are of no file that the cache has.
pub(crate) fn is_request(request: &str) -> bool {
    request.starts_with(REQUEST_START)
}

struct Builder<'a> {
    cache: &'a Cache,
    path: &'a str,
    platform: Platform,
}

impl Builder<'_> {
    fn key(&self, module: &Package) -> String {
        digest::key([
            self.path,
            &module.version,
            &module.sha256,
            &self.platform.to_string(),
        ])
    }

    fn stored(&self, module: &Package) -> Option<PathBuf> {
        only_file(&self.cache.existing(KIND, &self.key(module))?)
    }

    fn install(&self, version: &str) -> Result<Package, GoError> {
        let asked = format!("{}@{version}", self.path);
        if self.cache.is_offline() {
            return Err(CacheError::Offline { what: asked }.into());
        }
        if find_tool("go").is_none() {
            return Err(GoError::NoGo(asked));
        }
        let go = || Job {
            tool: "go",
            task: format!("build {asked}"),
            advice: "check the version, and that this Go is new enough for it",
            deadline: Duration::from_mins(30),
        };
        let root = self.cache.root();
        let folder = tempfile::tempdir_in(root).doing("write in", root)?;
        let downloads =
            go().run(|command| command.args(["env", "GOMODCACHE"]).current_dir(&folder))?;
        // `GOBIN` is refused for another architecture, so the file is found under a `GOPATH` of its own.
        go().run(|command| {
            command
                .args(["install", "-trimpath", "-ldflags=-w", &asked])
                .current_dir(&folder)
                .env("GOPATH", folder.path())
                .env("GOMODCACHE", downloads.trim_end())
                .env("GOARCH", self.platform.to_string())
                .envs([("GOOS", "linux"), ("CGO_ENABLED", "0"), ("GOBIN", "")])
        })?;
        let unreadable = |answer| ToolError::Answer { tool: "go", answer };
        let file =
            only_file(&folder.path().join("bin")).ok_or_else(|| unreadable("no program".into()))?;
        let stamp = go().run(|command| command.args(["version", "-m"]).arg(&file))?;
        let module = module_in(&stamp).ok_or_else(|| unreadable(stamp.clone()))?;
        self.cache.entry(KIND, &self.key(&module), |entry| {
            fs::rename(&file, entry.join(digest::of_file(&file)?)).doing("move", &file)
        })?;
        Ok(module)
    }
}

fn only_file(folder: &Path) -> Option<PathBuf> {
    let mut entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    Some(
        entries
            .find(|entry| entry.file_type().is_file())?
            .into_path(),
    )
}

/// Reads the line `mod NAME VERSION h1:BASE64` that Go leaves in a program.
fn module_in(stamp: &str) -> Option<Package> {
    stamp.lines().find_map(|line| {
        let ["mod", name, version, checksum] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Package {
            name: name.into(),
            version: version.into(),
            sha256: hex::encode(BASE64_STANDARD.decode(checksum.strip_prefix("h1:")?).ok()?),
        })
    })
}
