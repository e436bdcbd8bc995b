//! Puts a subject's wheels, packages and files into a folder of its own in a guest.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use sha2::{Digest, Sha256};
use stackproof_guest::{Language, Mode, SubjectCommands};
use stackproof_images::{Cache, Debian, Package, Source, Suite, Tree, go, pip};
use stackproof_profiler::{
    Arch,
    inspect::{Loaded, read_file},
};
use walkdir::WalkDir;

use super::{
    description::Subject,
    executable::{Executable, Libraries, is_script},
};
use crate::additions::Build;

/// The packages of a subject come from here, if its distro has no Debian suite.
const DEFAULT_SUITE: &str = "trixie";
/// Where the file that `{profiler}` stands for is looked for, in the subject's folder.
const PROGRAM_FOLDERS: [&str; 4] = [
    "files",
    "wheels/bin",
    "packages/usr/bin",
    "packages/usr/sbin",
];

/// The build that a subject is installed beside.
#[derive(Clone, Debug)]
pub struct Destination {
    pub build: Build,
    pub arch: Arch,
    pub language: &'static Language,
    pub suite: Option<Suite>,
    /// The build's command, in the guest.
    pub interpreter: PathBuf,
    /// The file that holds the interpreter's code, in the guest.
    pub module: PathBuf,
    /// A folder of the host that is no part of any subject.
    pub results: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Installed {
    pub tree: Tree,
    pub commands: SubjectCommands,
    /// What really runs, in words, such as `the wheel pystack 1.7.2`.
    pub origin: String,
    /// The SHA-256 of that.
    pub sha256: String,
    /// The first wheel or package that was asked for.
    pub package: Option<Package>,
    /// Whether the subject is a part of the interpreter.
    pub is_built_in: bool,
    /// Whether the lock decides what runs, and no file of the user's.
    pub is_locked: bool,
}

/// `tree` is the build's, with what has been added to it so far.
pub fn install(
    cache: &Cache,
    subject: &Subject,
    to: &Destination,
    tree: Tree,
) -> Result<Installed> {
    let mut installer = Installer {
        cache,
        subject,
        to,
        home: Path::new(SubjectCommands::FOLDER).join(subject.name()),
        packages: None,
        built: None,
        installed: Installed {
            tree,
            commands: subject.commands.clone(),
            origin: String::new(),
            sha256: String::new(),
            package: None,
            is_built_in: false,
            is_locked: false,
        },
    };
    installer.installed.commands.separators = separators(to.language);
    if let Some(files) = &subject.sources.files {
        let at = installer.home.join("files");
        installer.installed.tree =
            files.add_to(cache, &installer.installed.tree, &at, &to.results)?;
    }
    if subject.uses_archives(to.arch) {
        installer.add_packages()?;
        installer.add_wheels()?;
        installer.build_in_go()?;
    }
    installer.add_program()?;
    if installer.installed.origin.is_empty() {
        installer.identify_without_a_program()?;
    }
    let mut installed = installer.installed;
    installed.commands.starts_early = can_start_early(&installed.commands);
    Ok(installed)
}

/// Whether it is one static file that sends its profiles, and so needs nothing of a root filesystem.
fn can_start_early(commands: &SubjectCommands) -> bool {
    let of_the_guest = [
        "{module}",
        "{interpreter}",
        "{files}",
        "{packages}",
        "{output}",
    ];
    commands.mode == Mode::System
        && commands.has_a_collector()
        && commands.program.len() == 1
        && commands
            .command
            .first()
            .is_some_and(|word| word == "{profiler}")
        && commands.ready.is_none()
        && commands.stop.is_none()
        && !of_the_guest
            .iter()
            .any(|placeholder| commands.takes(placeholder))
}

/// The variables through which the language loads code, each with what stands between two items.
fn separators(language: &Language) -> BTreeMap<String, String> {
    let lists = language.programs.iter().flat_map(|support| {
        let names = support.hook_env.keys().chain(&support.wheels_variable);
        names.map(|name| (name.clone(), support.separator.clone()))
    });
    lists.collect()
}

struct Installer<'a> {
    cache: &'a Cache,
    subject: &'a Subject,
    to: &'a Destination,
    /// The subject's folder in the guest.
    home: PathBuf,
    packages: Option<Tree>,
    /// The program that Go has built, on the host.
    built: Option<PathBuf>,
    installed: Installed,
}

impl Installer<'_> {
    fn add_packages(&mut self) -> Result<()> {
        let names = &self.subject.sources.packages;
        let Some(first) = names.first() else {
            return Ok(());
        };
        let source = Source::Debian(Debian {
            suite: self.to.suite.clone().unwrap_or(DEFAULT_SUITE.into()),
            packages: names.clone(),
            debug_packages: Vec::new(),
        });
        let root = stackproof_images::rootfs(self.cache, &source, self.to.build.platform)?;
        let at = self.home.join("packages");
        self.installed.tree = self.installed.tree.overlaid(self.cache, &root.tree, &at)?;
        self.note_package(
            "package",
            root.packages.iter().find(|package| package.name == *first),
        );
        self.packages = Some(root.tree);
        Ok(())
    }

    fn add_wheels(&mut self) -> Result<()> {
        let Self { cache, to, .. } = *self;
        let sources = &self.subject.sources;
        if sources.wheels.is_empty() {
            return Ok(());
        }
        let folder = self.home.join("wheels");
        let support = to.language.programs.as_ref();
        let wheels = match support.and_then(|support| support.wheels_variable.clone()) {
            Some(variable) if !sources.is_standalone => {
                let (wheels, packages) =
                    to.build
                        .fetch_wheels(cache, &sources.wheels, to.suite.as_ref())?;
                if let Some(suite) = to.suite.clone().filter(|_| !packages.is_empty()) {
                    let libraries = Debian {
                        suite,
                        packages,
                        debug_packages: Vec::new(),
                    };
                    self.installed.tree =
                        to.build
                            .with_packages_beneath(cache, &self.installed.tree, libraries)?;
                }
                let own_env = &mut self.installed.commands.own_env;
                own_env.insert(variable, folder.display().to_string());
                wheels
            }
            _ => pip::fetch(
                cache,
                &pip::Target::standalone(to.build.platform),
                &sources.wheels,
            )?,
        };
        self.installed.tree = pip::install(cache, &self.installed.tree, &wheels, &folder)?;
        self.note_package("wheel", sources.wheels.first_of(&wheels));
        Ok(())
    }

    fn build_in_go(&mut self) -> Result<()> {
        if let Some(program) = &self.subject.sources.go {
            let (module, file) = go::build(self.cache, program, self.to.build.platform)?;
            self.note_package("module", Some(&module));
            self.built = Some(file);
        }
        Ok(())
    }

    fn note_package(&mut self, kind: &str, package: Option<&Package>) {
        if let Some(package) = package {
            self.installed.origin = format!("the {kind} {} {}", package.name, package.version);
            self.installed.sha256.clone_from(&package.sha256);
            self.installed.package = Some(package.clone());
            self.installed.is_locked = true;
        }
    }

    fn add_program(&mut self) -> Result<()> {
        let Some((path, in_guest)) = self.find_program()? else {
            return Ok(());
        };
        let unreadable = || format!("cannot read the profiler {}", path.display());
        let program = Loaded {
            bytes: read_file(&path).with_context(unreadable)?,
            path: path.canonicalize().with_context(unreadable)?,
        };
        let is_script = is_script(&program.bytes);
        let is_built = self.built.as_ref() == Some(&path);
        self.installed.is_locked &= in_guest.is_some() || is_built;
        // A package's script only starts its modules, and each release of Go builds another file. So
        // there the package's digest says more.
        if !is_built && (!is_script || in_guest.is_none() || self.installed.package.is_none()) {
            let name = path.file_name().unwrap_or_default().display();
            self.installed.origin = match (&in_guest, self.installed.origin.as_str()) {
                (None, _) | (_, "") => format!("the file {name}"),
                (Some(_), package) => format!("the file {name} of {package}"),
            };
            self.installed.sha256 = hex::encode(Sha256::digest(&program.bytes));
        }
        let copy = self.home.join("bin").join(self.subject.name());
        let executable = if is_script {
            let at = in_guest.as_ref().unwrap_or(&copy);
            let mut script =
                Executable::script(&program.bytes, at, self.to.language, &self.to.interpreter);
            script
                .files
                .extend(in_guest.is_none().then_some((copy, program.bytes)));
            script
        } else {
            let libraries = match (&in_guest, self.packages.clone()) {
                (None, _) => Libraries::Around,
                (Some(_), Some(tree)) => Libraries::In(tree),
                (Some(_), None) => Libraries::Debians,
            };
            Executable::elf(self.cache, program, &copy, libraries, self.to.arch)?
        };
        self.installed.tree = self
            .installed
            .tree
            .replacing(self.cache, &executable.files)?;
        self.installed.commands.program = executable.words;
        self.installed.commands.loader_check = executable.loader_check;
        Ok(())
    }

    /// Gives the program's path on the host, and its path in the guest if it is there already.
    fn find_program(&self) -> Result<Option<(PathBuf, Option<PathBuf>)>> {
        let Self { subject, to, .. } = *self;
        if let Some(binary) = subject.binaries.get(&to.arch).or(self.built.as_ref()) {
            return Ok(Some((binary.clone(), None)));
        }
        let commands = &subject.commands;
        let steps = [
            &commands.export,
            &commands.version,
            &commands.offsets,
            &commands.ready,
            &commands.stop,
        ];
        let mut words = steps.into_iter().flatten().flatten();
        if !commands.takes("{profiler}") && !words.any(|word| word.contains("{profiler}")) {
            return Ok(None);
        }
        let (name, program, arch) = (subject.name(), &subject.sources.program, to.arch);
        for folder in PROGRAM_FOLDERS {
            let in_guest = self.home.join(folder).join(program);
            if let Ok(path) = self.installed.tree.host_path(&in_guest)
                && path.is_file()
            {
                return Ok(Some((path, Some(in_guest))));
            }
        }
        if subject.uses_archives(arch) || subject.sources.files.is_some() {
            bail!(
                "what {name} installs has no program `{program}`; name the right one with `program`"
            );
        }
        bail!(
            "there is no {name} for {arch}; give one with `--profiler {name}=PATH`, or choose with --arch"
        )
    }

    /// Such a subject is its files, or else a part of the interpreter.
    fn identify_without_a_program(&mut self) -> Result<()> {
        let (origin, in_guest) = match self.subject.sources.files {
            Some(_) => ("its files", self.home.join("files")),
            None => ("the interpreter", self.to.module.clone()),
        };
        let mut digest = Sha256::new();
        for entry in WalkDir::new(self.installed.tree.host_path(&in_guest)?).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                digest.update(read_file(entry.path())?);
            }
        }
        self.installed.is_built_in = self.subject.sources.files.is_none();
        self.installed.is_locked = self.installed.is_built_in;
        self.installed.origin = origin.into();
        self.installed.sha256 = hex::encode(digest.finalize());
        Ok(())
    }
}
