//! Surveys an interpreter: its facts, its blueprint, and the truth that its files hold.

use std::path::Path;

use stackproof_profiler::{
    Arch, Runtime,
    inspect::{self, FileTruth, Inspection, Loaded, Program, Root},
};

use super::{
    hooks, misspelt,
    outcome::{Survey, SurveyError},
    setup::Setup,
};

/// Gives the file that holds the interpreter, as the guest will have it, and its survey. The outer
/// error says that no profiler can be tested on the build, and the inner one that ours cannot.
pub(super) fn survey(
    root: &dyn Root,
    executable: Loaded,
    setup: &Setup,
    runtime: Runtime,
    arch: Arch,
) -> Result<(Loaded, Result<Survey, SurveyError>), SurveyError> {
    let command = executable.path.clone();
    let mut files = files_of(root, executable, setup, runtime.name())?;
    // What stripping takes away is still good as truth.
    let unstripped = files[0].clone();
    if setup.strip {
        strip(&mut files[0])?;
    }
    let module = files[0].clone();
    let program = match Program::of(&files) {
        Ok(program) => program,
        Err(error) => return Ok((module, Err(SurveyError::of(&command, &error)))),
    };
    check_kind(&command, &program.inspection, runtime.name(), arch)?;

    let file_truth = FileTruth::of(&program, &unstripped, root);
    let mut stripped = None;
    if file_truth.has_symbols && !setup.strip {
        stripped = Some(stripped_copy(files));
    }
    let survey = Survey {
        blueprint: Some(program.blueprint),
        hooks: hooks::survey(&setup.hooks, &unstripped.bytes),
        mutants: program.mutants,
        file_truth,
        stripped,
        ..of_facts(program.inspection, &unstripped, root, setup)
    };
    Ok((module, Ok(survey)))
}

/// The same for a runtime whose stacks our profiler does not read.
pub(super) fn survey_facts(
    root: &dyn Root,
    executable: Loaded,
    setup: &Setup,
    runtime: &str,
    arch: Arch,
) -> Result<(Loaded, Result<Survey, SurveyError>), SurveyError> {
    let command = executable.path.clone();
    let mut files = files_of(root, executable, setup, runtime)?;
    let mut module = files.swap_remove(0);
    if setup.strip {
        strip(&mut module)?;
    }
    let survey = match inspect::inspect(&module.bytes) {
        Ok(inspection) => {
            check_kind(&command, &inspection, runtime, arch)?;
            Ok(of_facts(inspection, &module, root, setup))
        }
        Err(error) => Err(SurveyError::of(&command, &error)),
    };
    Ok((module, survey))
}

/// Gives the files that the command loads, the interpreter's first. A program may embed several
/// interpreters, or only start the build's `library`, so the others are left out.
fn files_of(
    root: &dyn Root,
    executable: Loaded,
    setup: &Setup,
    runtime: &str,
) -> Result<Vec<Loaded>, SurveyError> {
    let command = executable.path.clone();
    let library = setup.library.as_deref();
    let files = inspect::loaded_files(root, executable, library)
        .map_err(|error| SurveyError::of(&command, &error))?;
    let library = library
        .and_then(|path| root.load(path))
        .map(|file| file.path);
    let (interpreters, mut files): (Vec<_>, Vec<_>) = files
        .into_iter()
        .partition(|file| inspect::holds_interpreter(&file.bytes));
    let chosen = interpreters.into_iter().min_by_key(|file| {
        let is_of_another_runtime = inspect::runtime_in(&file.bytes) != Some(runtime);
        (is_of_another_runtime, Some(&file.path) != library.as_ref())
    });
    files.splice(..0, chosen);
    Ok(files)
}

fn check_kind(
    command: &Path,
    found: &Inspection,
    runtime: &str,
    arch: Arch,
) -> Result<(), SurveyError> {
    if found.kind == runtime && found.arch == arch {
        return Ok(());
    }
    Err(SurveyError::Mismatch(format!(
        "{} is {} for {}, and the cell is {runtime} for {arch}",
        command.display(),
        found.kind,
        found.arch
    )))
}

/// The part of a survey that needs no blueprint.
fn of_facts(inspection: Inspection, module: &Loaded, root: &dyn Root, setup: &Setup) -> Survey {
    let watched = inspect::watch(&setup.watch, module, root);
    let not_watched = inspect::not_watched(&setup.watch, &watched);
    Survey {
        version: inspection.version.unwrap_or_default(),
        facts: inspection.facts,
        misspelt: misspelt::among(&not_watched, module, root),
        not_watched,
        watched: watched
            .into_iter()
            .map(|(name, fact)| (format!("watch.{name}"), fact))
            .collect(),
        code: inspection.code,
        ..Survey::default()
    }
}

pub(super) fn strip(file: &mut Loaded) -> Result<(), SurveyError> {
    file.bytes =
        inspect::strip(&file.bytes).map_err(|error| SurveyError::of(&file.path, &error.into()))?;
    Ok(())
}

fn stripped_copy(mut files: Vec<Loaded>) -> Result<Program, String> {
    files[0].bytes = inspect::strip(&files[0].bytes).map_err(|error| error.to_string())?;
    Program::of(&files).map_err(|error| error.to_string())
}
