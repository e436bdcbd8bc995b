//! Surveys a program that has no interpreter. Its facts say which unwind tables it has.

use stackproof_profiler::{
    Arch, Fact, Facts, Source, Value,
    inspect::{self, Loaded},
    native::Module,
};

use super::{
    outcome::{Survey, SurveyError},
    root::GuestRoot,
    setup::Setup,
};

pub const PROGRAM_TABLE: &str = "native.unwind_table";
pub const LIBC_TABLE: &str = "native.libc.unwind_table";
/// Every libc has this function, and it calls back into the program.
const LIBC_FUNCTION: &str = "qsort";

/// Gives the program's file and its survey.
pub(super) fn survey(
    root: &GuestRoot<'_>,
    executable: Loaded,
    setup: &Setup,
    arch: Arch,
) -> Result<(Loaded, Result<Survey, SurveyError>), SurveyError> {
    let program = root.library_or(executable, setup)?;
    // A PE program has no ELF dependencies to find.
    let libraries = match inspect::dependencies(root, program.clone(), None) {
        Ok(found) => found
            .files
            .into_iter()
            .skip(1)
            .map(|(_, file)| file)
            .collect(),
        Err(_) => Vec::new(),
    };
    let survey = unwind_tables(&program, libraries, arch);
    Ok((program, survey))
}

fn unwind_tables(file: &Loaded, libraries: Vec<Loaded>, arch: Arch) -> Result<Survey, SurveyError> {
    let path = file.path.display();
    let program = Module::parse(file.bytes.clone())
        .filter(|program| program.arch == arch)
        .ok_or_else(|| {
            SurveyError::Mismatch(format!("{path} is no ELF or PE program for {arch}"))
        })?;
    let fact = |module: &Module, function: &str| {
        let value = Value::Word(module.table_of(function)?.into());
        Some(Fact {
            value,
            source: Source::Symbol,
            from: function.into(),
        })
    };
    let of_program = fact(&program, "main").ok_or_else(|| {
        SurveyError::Mismatch(format!(
            "{path} has no symbol `main`; its frames are named by its symbols, so keep them"
        ))
    })?;
    let version = if program.is_pe { "PE" } else { "ELF" };
    let mut facts = Facts::from([(PROGRAM_TABLE.to_owned(), of_program)]);
    let libraries = libraries
        .into_iter()
        .filter_map(|library| Module::parse(library.bytes));
    let mut elf_modules = [program]
        .into_iter()
        .chain(libraries)
        .filter(|module| !module.is_pe);
    if let Some(of_libc) = elf_modules.find_map(|module| fact(&module, LIBC_FUNCTION)) {
        facts.insert(LIBC_TABLE.into(), of_libc);
    }
    Ok(Survey {
        version: version.into(),
        facts,
        ..Survey::default()
    })
}
