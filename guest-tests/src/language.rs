//! A language as the harness knows it: one row of `workloads/languages.yaml`, and its folder.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;
use stackproof_profiler::{Frame, Runtime, Stack};

use crate::workload::{GUEST_FOLDER, Sampling, Script, Workload};

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Language {
    /// The row's key, which a build gives as its `runtime`.
    #[serde(skip)]
    pub name: String,
    /// The word by which the name of a package or an image shows that it has this language.
    pub known_as: Option<String>,
    /// The interpreter's command in the language's official images.
    pub command: Option<String>,
    /// The command of each package that does not bear its command's name.
    pub commands_of_packages: BTreeMap<String, String>,
    /// The ending of a workload's file. A language without one has its workloads compiled into the
    /// program, which takes the name of one as its argument.
    pub ending: Option<String>,
    /// The arguments that stand between the command and the workload.
    pub flags: Vec<String>,
    /// The variables that a workload starts with, unless its build sets them.
    pub env: BTreeMap<String, String>,
    /// How stackproof's own profiler reads the language. Without one, only others are judged on it.
    pub reader: Option<Reader>,
    /// The files of the folder that give workloads their `park` and `churn`.
    pub library: Vec<String>,
    /// The built-in workloads, in the order in which they run.
    pub workloads: Vec<String>,
    /// More built-in workloads. A stored matrix may have a file of the user's by one of these names,
    /// so such a file takes the built-in one's place.
    pub later_workloads: Vec<String>,
    /// The workloads that are not sampled in the reader's usual way.
    pub sampling: BTreeMap<String, Sampling>,
    pub frames: FrameConventions,
    /// The highest rate at which another profiler may pause a process that has several threads.
    pub max_hertz_on_threads: Option<u32>,
    /// Whether a workload is told to end by SIGINT, because SIGTERM cannot break its loop.
    pub ends_by_interrupt: bool,
    /// How an unmodified program gives its truth. A language without this runs none.
    pub programs: Option<ProgramSupport>,
    /// The text of each file that the row names, by its name in the language's folder.
    #[serde(skip)]
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ProgramSupport {
    /// The file that the interpreter loads before a program, by its path in the language's folder.
    pub hook: String,
    /// What each variable has to start with for that, before any value that it has already.
    pub hook_env: BTreeMap<String, String>,
    /// What stands between two items in such a variable.
    pub separator: String,
    /// The variables that a program starts with, in place of those of a workload.
    pub env: BTreeMap<String, String>,
    /// The variables that are also set after a program's first run, so that later runs start alike.
    pub warm_env: BTreeMap<String, String>,
    /// The variable that leads the interpreter to a folder of wheels, if pip serves the language.
    pub wheels_variable: Option<String>,
}

/// The part of stackproof's own profiler that finds a language's frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reader {
    /// Unwinds the machine's stack, and names frames by the program's symbols.
    Unwinder,
    /// Finds the runtime's facts, and none of its frames.
    #[serde(rename = "facts-alone")]
    FactsAlone,
    /// Walks an interpreter's own frames.
    #[serde(untagged)]
    Interpreter(Runtime),
}

/// What the language's own backtrace is like, where that bears on comparing it with a sample.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct FrameConventions {
    /// The backtrace has a frame for each method written in C, with its caller's file and line.
    pub shows_c_functions: bool,
    /// The backtrace has a frame with no file for each function written in C.
    pub shows_built_ins: bool,
    /// The tracer hears of such a function only if it calls back, so the innermost ones of a sample
    /// cannot be judged unless the thread is parked.
    pub tracer_misses_built_ins: bool,
    /// How the file's name starts for a built-in method that is written in the language itself.
    pub internal_files: Option<String>,
    /// A class or a package stands before `::` in a name.
    pub separates_by_colons: bool,
    /// What stands between a block's label and its method's name, as in `block in each`.
    pub nesting_separator: Option<String>,
    /// While a file is compiled or linked, the interpreter has a frame that is named after it, and
    /// that its backtrace leaves out. A profiler may show it or not.
    pub hides_loading_frames: bool,
}

impl Language {
    /// The names of the files that the language's folder has to hold.
    pub fn file_names(&self) -> Vec<String> {
        let scripts = self
            .workload_names()
            .filter_map(|name| self.file_name(name));
        let hook = self.programs.iter().map(|support| &support.hook);
        let helpers = self.library.iter().chain(hook).cloned();
        helpers.chain(scripts).collect()
    }

    pub fn workload_names(&self) -> impl Iterator<Item = &str> {
        self.workloads
            .iter()
            .chain(&self.later_workloads)
            .map(String::as_str)
    }

    pub fn library_scripts(&self) -> Vec<Script> {
        self.library.iter().map(|file| self.script(file)).collect()
    }

    pub fn built_in_workloads(&self) -> Vec<Workload> {
        self.workload_names()
            .map(|name| self.workload(name))
            .collect()
    }

    /// The workload of this name. Its script is empty unless the language's folder has one.
    pub fn workload(&self, name: &str) -> Workload {
        let usual = match self.reader {
            Some(Reader::Unwinder) => Sampling::Unwound,
            _ => Sampling::FirstWay,
        };
        Workload {
            name: name.into(),
            sampling: self.sampling.get(name).copied().unwrap_or(usual),
            script: self.file_name(name).map(|file| self.script(&file)),
        }
    }

    fn file_name(&self, workload: &str) -> Option<String> {
        let ending = self.ending.as_ref()?;
        Some(format!("{workload}.{ending}"))
    }

    /// A file of the language's folder, as a guest has it.
    pub fn script(&self, file: &str) -> Script {
        Script {
            path: Path::new(GUEST_FOLDER).join(file),
            text: self.files.get(file).cloned().unwrap_or_default(),
        }
    }
}

impl FrameConventions {
    pub fn is_internal(&self, frame: &Frame) -> bool {
        match (&self.internal_files, &frame.file) {
            (Some(start), Some(file)) => file.starts_with(start),
            _ => false,
        }
    }

    pub fn is_hidden(&self, frame: &Frame) -> bool {
        self.hides_loading_frames && frame.file.as_ref() == Some(&frame.function)
    }

    /// Whether the frame has no place in the program's own source.
    pub fn is_built_in(&self, frame: &Frame) -> bool {
        frame.file.is_none() || self.is_internal(frame)
    }

    /// The part of a sample that the language's tracer can have seen.
    pub fn traceable<'f>(&self, frames: &'f [Frame]) -> &'f [Frame] {
        let is_built_in =
            |frame: &Frame| frame.file.is_none() && frame.function != Stack::UNREADABLE;
        match frames.iter().rposition(|frame| !is_built_in(frame)) {
            Some(last) if self.tracer_misses_built_ins => &frames[..=last],
            _ => frames,
        }
    }

    /// Drops what says that a frame is a block's: `block in each` is `each`.
    pub fn without_nesting<'a>(&self, name: &'a str) -> &'a str {
        let separator = self.nesting_separator.as_deref();
        let parts = separator.and_then(|separator| name.rsplit_once(separator));
        parts.map_or(name, |(_, label)| label)
    }

    /// Drops the classes and scopes from a name: `Shelf.arrange.<locals>.<lambda>` is `<lambda>`,
    /// `Shelf::arrange` is `arrange`, and `block in Shelf#arrange` is `block in arrange`.
    pub fn unqualified(&self, name: &str) -> String {
        let label = self.without_nesting(name);
        let nesting = &name[..name.len() - label.len()];
        let mut last = label.rsplit(['.', '#']).next().unwrap_or_default();
        if self.separates_by_colons {
            last = last.rsplit("::").next().unwrap_or_default();
        }
        match last {
            "" => name.to_owned(),
            _ => format!("{nesting}{last}"),
        }
    }
}
