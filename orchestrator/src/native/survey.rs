//! The facts of a program that has no interpreter.

use stackproof_profiler::{Arch, Fact, Facts, Source, Value, inspect::Loaded, native::Module};

use crate::survey::{Survey, SurveyError};

/// A function that every program has, and one that every libc has and that calls back into the program.
const TABLES: [(&str, &str); 2] = [
    ("native.unwind_table", "main"),
    ("native.libc.unwind_table", "qsort"),
];

/// `files` are the program, and then what it loads.
pub fn program(files: &[Loaded], arch: Arch) -> Result<Survey, SurveyError> {
    let path = files[0].path.display();
    let program = Module::parse(files[0].bytes.clone()).filter(|program| program.arch == arch);
    let program = program.ok_or_else(|| {
        SurveyError::Mismatch(format!("{path} is no ELF or PE program for {arch}"))
    })?;
    if program.table_of("main").is_none() {
        return Err(SurveyError::Mismatch(format!(
            "{path} has no symbol `main`; its frames are named by its symbols, so keep them"
        )));
    }
    let version = if program.is_pe { "PE" } else { "ELF" }.into();
    let modules: Vec<_> = [program]
        .into_iter()
        .chain(
            files[1..]
                .iter()
                .filter_map(|file| Module::parse(file.bytes.clone())),
        )
        .collect();
    let table = |(name, function): (&str, &str)| {
        let table = modules
            .iter()
            .filter(|module| function == "main" || !module.is_pe)
            .find_map(|module| module.table_of(function))?;
        Some((
            name.to_owned(),
            Fact {
                value: Value::Word(table.into()),
                source: Source::Symbol,
                from: function.into(),
            },
        ))
    };
    let facts: Facts = TABLES.into_iter().filter_map(table).collect();
    Ok(Survey {
        version,
        shown_by_stacks: [TABLES[0].0.to_owned()].into(),
        facts,
        ..Survey::default()
    })
}
