//! Lays an entry over its adapter, and checks what the two come to.

use std::path::Path;

use include_dir::{Dir, include_dir};
use stackproof_guest::{Mode, SubjectCommands};
use stackproof_images::{go, pip::Requirements};
use stackproof_profiler::Arch;

use super::{
    conventions::{Conventions, Lack},
    description::{Converter, Sources, Subject},
    entry::SubjectEntry,
    formats::OutputFormat,
    reading::Reading,
    releases::Releases,
    words::{check_against_mode, check_placeholders, split},
};
use crate::{
    additions::{Folder, check_requirements},
    judge::Clock,
    languages::{self, NamedLanguage},
    values::{Name, Refusal, check_env, check_flags, unwrapped},
};

const DEFAULT_SECONDS: u32 = 3;
const DEFAULT_VERSION: &str = "{profiler} --version";
/// The command of a launched profiler that `flags` or `env` load.
const PLAIN_START: &str = "{interpreter} {workload}";

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../guest-tests/profilers");

/// The value of a key in an entry, or else in its adapter.
macro_rules! either {
    ($layers:expr, $key:ident) => {
        $layers
            .own
            .$key
            .clone()
            .or_else(|| $layers.adapter.$key.clone())
    };
}

/// An entry over its adapter.
struct Layers<'a> {
    name: &'a str,
    own: &'a SubjectEntry,
    adapter: SubjectEntry,
}

/// `folder` is where the entry's paths start.
pub(super) fn resolve(entry: &SubjectEntry, name: &str, folder: &Path) -> Result<Subject, Refusal> {
    let layers = Layers {
        name,
        own: entry,
        adapter: entry.adapter(name)?,
    };
    let commands = layers.commands()?;
    let binary = |arch| Some((arch, folder.join(entry.binary.as_ref()?.get(arch)?)));
    let runtimes = either!(layers, runtimes).ok_or_else(|| needs("runtimes"))?;
    let converter = optional("convert", either!(layers, convert))?.map(|words| Converter {
        words,
        working_folder: folder.join("."),
    });
    Ok(Subject {
        command_line: layers.start_as_written()?,
        binaries: Arch::ALL.into_iter().filter_map(binary).collect(),
        sources: layers.sources(folder)?,
        releases: layers.releases()?,
        converter,
        reading: layers.reading(&commands)?,
        commands,
        languages: unwrapped(&runtimes)
            .into_iter()
            .map(|NamedLanguage(language)| language)
            .collect(),
        memory: at_most("memory", either!(layers, memory).unwrap_or(1), 65_536)?,
    })
}

impl Layers<'_> {
    fn mode(&self) -> Mode {
        either!(self, mode).map_or(Mode::Attach, |mode| mode.0)
    }

    fn lacks(&self) -> Vec<Lack> {
        unwrapped(&either!(self, lacks).unwrap_or_default())
    }

    fn command(&self) -> Result<String, Refusal> {
        let plain = (self.mode() == Mode::Launch).then(|| PLAIN_START.into());
        either!(self, command)
            .or(plain)
            .ok_or_else(|| needs("command"))
    }

    fn start_as_written(&self) -> Result<String, Refusal> {
        let env = either!(self, env).unwrap_or_default().into_iter();
        let mut given: Vec<_> = env.map(|(name, value)| format!("{name}={value}")).collect();
        given.extend(either!(self, flags).unwrap_or_default());
        Ok(match given.as_slice() {
            [] => self.command()?,
            given => format!(
                "{}; the interpreter gets {}",
                self.command()?,
                given.join(" ")
            ),
        })
    }

    fn commands(&self) -> Result<SubjectCommands, Refusal> {
        let seconds = either!(self, seconds).unwrap_or(DEFAULT_SECONDS);
        let mut commands = SubjectCommands {
            name: self.name.into(),
            mode: self.mode(),
            command: split("command", &self.command()?)?,
            repeats: either!(self, repeat).unwrap_or(false),
            exit_codes: either!(self, exit_codes).unwrap_or(vec![0]),
            export: optional("export", either!(self, export))?,
            offsets: optional("offsets", either!(self, offsets))?,
            ready: optional("ready", either!(self, ready))?,
            stop: optional("stop", either!(self, stop))?,
            seconds: at_most("seconds", seconds, 600)?,
            warm_up: self.warm_up()?,
            follows_children: !self.lacks().contains(&Lack::Children),
            flags: either!(self, flags).unwrap_or_default(),
            env: either!(self, env).unwrap_or_default(),
            ..SubjectCommands::default()
        };
        let has_a_program = commands.takes("{profiler}") || self.own.binary.is_some();
        let version = either!(self, version).or(has_a_program.then(|| DEFAULT_VERSION.into()));
        commands.version = optional("version", version)?;
        if commands.exit_codes.is_empty() {
            return Err(Refusal::of_key("exit_codes", "name at least one"));
        }
        check_flags(&commands.flags)?;
        check_env(&commands.env)?;
        check_placeholders("flags", &commands.flags.join(" "))?;
        for value in commands.env.values() {
            check_placeholders("env", value)?;
        }
        check_against_mode(&commands)?;
        let is_otlp = either!(self, format).is_some_and(|it| it.0 == OutputFormat::Otlp);
        if is_otlp != commands.has_a_collector() && either!(self, convert).is_none() {
            return Err(Refusal::of_entry(
                "`format: otlp` and `{collector}` go together; give it both",
            ));
        }
        Ok(commands)
    }

    fn warm_up(&self) -> Result<u32, Refusal> {
        match either!(self, warm_up) {
            None | Some(0) => Ok(0),
            Some(seconds) if self.mode() == Mode::System => at_most("warm_up", seconds, 600),
            Some(_) => Err(Refusal::of_key("warm_up", "it is for `mode: system`")),
        }
    }

    fn has_own_archives(&self) -> bool {
        self.own.pip.is_some() || self.own.packages.is_some() || self.own.go.is_some()
    }

    fn sources(&self, folder: &Path) -> Result<Sources, Refusal> {
        let are_a_fallback = !self.has_own_archives();
        let entry = if are_a_fallback {
            &self.adapter
        } else {
            self.own
        };
        let listed = entry.pip.clone().unwrap_or_default();
        check_requirements(&listed)?;
        let files = either!(self, files).map(|text| Folder::named(&text, folder, &BUILT_IN));
        let program = either!(self, program).or(self.own.adapter.clone());
        let in_go = entry
            .go
            .as_deref()
            .map(|text| go::Program::named(text, are_a_fallback));
        Ok(Sources {
            go: in_go
                .transpose()
                .map_err(|why| Refusal::of_key("go", why))?,
            wheels: Requirements {
                listed,
                file: None,
                floats: are_a_fallback,
            },
            is_standalone: either!(self, standalone).unwrap_or(false),
            packages: entry
                .packages
                .iter()
                .flatten()
                .map(Name::to_string)
                .collect(),
            are_a_fallback,
            files: files.transpose()?,
            program: program.as_deref().unwrap_or(self.name).into(),
        })
    }

    fn releases(&self) -> Result<Option<Releases>, Refusal> {
        let are_of_a_pin = self.own.releases.is_none()
            && (self.adapter.pip.is_some() || self.adapter.go.is_some());
        let Some(text) =
            either!(self, releases).filter(|_| !(are_of_a_pin && self.has_own_archives()))
        else {
            return Ok(None);
        };
        let mut releases: Releases = text
            .parse()
            .map_err(|why: String| Refusal::of_key("releases", why))?;
        if let Some(name) = releases
            .runtimes()
            .find(|name| languages::named(name).is_none())
        {
            return Err(Refusal::of_key(
                "releases",
                format!("there is no runtime `{name}`"),
            ));
        }
        releases.are_of_a_pin = are_of_a_pin;
        Ok(Some(releases))
    }

    fn reading(&self, commands: &SubjectCommands) -> Result<Reading, Refusal> {
        Ok(Reading {
            profiler: self.name.into(),
            format: either!(self, format).ok_or_else(|| needs("format"))?.0,
            conventions: Conventions {
                mode: commands.mode,
                repeats: commands.repeats,
                lacks: self.lacks(),
                native_frames: either!(self, native_frames).unwrap_or(false),
                ignore_frames: either!(self, ignore_frames).unwrap_or_default(),
                max_frames: either!(self, max_frames),
                clock: either!(self, clock).map_or(Clock::Wall, |clock| clock.0),
            },
        })
    }
}

fn needs(key: &str) -> Refusal {
    Refusal::of_entry(format!("it needs `{key}`, or an `adapter`"))
}

fn optional(key: &'static str, line: Option<String>) -> Result<Option<Vec<String>>, Refusal> {
    line.map(|line| split(key, &line)).transpose()
}

fn at_most(key: &'static str, value: u32, most: u32) -> Result<u32, Refusal> {
    if (1..=most).contains(&value) {
        Ok(value)
    } else {
        Err(Refusal::of_key(
            key,
            format!("expected a number from 1 to {most}"),
        ))
    }
}
