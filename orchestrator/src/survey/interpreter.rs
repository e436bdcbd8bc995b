//! Surveys an interpreter: its facts, its blueprint, and the truth that its files hold.

use stackproof_profiler::{
    Arch, Runtime,
    inspect::{self, FileTruth, Loaded, Program, Root},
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
    let mut files = inspect::loaded_files(root, executable, setup.library.as_deref())
        .map_err(|error| SurveyError::of(&command, &error))?;
    let index = files
        .iter()
        .position(|file| inspect::holds_interpreter(&file.bytes))
        .unwrap_or(0);
    // What stripping takes away is still good as truth.
    let unstripped = files[index].clone();
    if setup.strip {
        strip(&mut files[index])?;
    }
    let module = files[index].clone();
    let program = match Program::of(&files) {
        Ok(program) => program,
        Err(error) => return Ok((module, Err(SurveyError::of(&command, &error)))),
    };
    if program.runtime != runtime || program.inspection.arch != arch {
        return Err(SurveyError::Mismatch(format!(
            "{} is {} for {}, and the cell is {runtime} for {arch}",
            command.display(),
            program.runtime,
            program.inspection.arch
        )));
    }

    let file_truth = FileTruth::of(&program, &unstripped, root);
    let mut stripped = None;
    if file_truth.has_symbols && !setup.strip {
        stripped = Some(stripped_copy(files, index));
    }
    let watched = inspect::watch(&setup.watch, &unstripped, root);
    let not_watched = inspect::not_watched(&setup.watch, &watched);
    let survey = Survey {
        version: program.inspection.version.unwrap_or_default(),
        facts: program.inspection.facts,
        misspelt: misspelt::among(&not_watched, &unstripped, root),
        not_watched,
        watched: watched
            .into_iter()
            .map(|(name, fact)| (format!("watch.{name}"), fact))
            .collect(),
        code: program.inspection.code,
        blueprint: Some(program.blueprint),
        hooks: hooks::survey(&setup.hooks, &unstripped.bytes),
        mutants: program.mutants,
        file_truth,
        stripped,
    };
    Ok((module, Ok(survey)))
}

pub(super) fn strip(file: &mut Loaded) -> Result<(), SurveyError> {
    file.bytes =
        inspect::strip(&file.bytes).map_err(|error| SurveyError::of(&file.path, &error.into()))?;
    Ok(())
}

fn stripped_copy(mut files: Vec<Loaded>, module: usize) -> Result<Program, String> {
    files[module].bytes =
        inspect::strip(&files[module].bytes).map_err(|error| error.to_string())?;
    Program::of(&files).map_err(|error| error.to_string())
}
