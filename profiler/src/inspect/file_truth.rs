//! Second sources for a file's facts: DWARF, symbols, and the offsets that an interpreter states
//! itself.

use std::ops::Range;

use super::program::Program;
use crate::{
    Source,
    elf::{Binary, DebugFiles, Dwarf, Loaded, Root},
    extract::{Description, EvalLoop, TrueValue, table::MINUS},
    runtime::{self, READERS},
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileTruth {
    pub true_values: Vec<TrueValue>,
    /// How the ranges that were found differ from the eval loop's symbols, if the file has those.
    pub eval_loop: Option<Vec<String>>,
    /// The file has a symbol table besides its exports.
    pub has_symbols: bool,
}

impl FileTruth {
    /// `module` is the program's interpreter; its separate debug file is looked for in `root`.
    pub fn of(program: &Program, module: &Loaded, root: &dyn Root) -> Self {
        let Ok(binary) = Binary::parse(&module.bytes) else {
            return Self::default();
        };
        let Some(reader) = READERS
            .iter()
            .find(|reader| reader.name == program.runtime.name())
        else {
            return Self::default();
        };
        let description = &reader.description;
        let debug = DebugFiles::of(module, root);
        let mut symbols = crate::elf::symbols(debug.fullest());

        let facts = &program.inspection.facts;
        let mut true_values = stated_values(description, &binary, &debug, &symbols);
        true_values.retain(|true_value| {
            facts
                .get(true_value.fact)
                .is_some_and(|fact| fact.source != true_value.source)
        });

        // clang names a function's static variable as `FUNCTION.VARIABLE`, like a part of its code.
        symbols.retain(|(_, range)| binary.is_text(range.start));
        let eval_loop = compare_eval_loop(
            &description.eval_loop,
            &symbols,
            &program.blueprint.eval_loop,
        );
        Self {
            true_values,
            eval_loop,
            has_symbols: !crate::elf::symbols(&module.bytes).is_empty(),
        }
    }
}

/// Every value that an interpreter's files state of one of its facts, the most direct first.
pub fn true_values(module: &Loaded, root: &dyn Root) -> Vec<TrueValue> {
    let Ok(binary) = Binary::parse(&module.bytes) else {
        return Vec::new();
    };
    let Some(reader) = runtime::recognise(&binary) else {
        return Vec::new();
    };
    let debug = DebugFiles::of(module, root);
    let symbols = crate::elf::symbols(debug.fullest());
    stated_values(&reader.description, &binary, &debug, &symbols)
}

fn stated_values(
    description: &Description,
    binary: &Binary<'_>,
    debug: &DebugFiles<'_>,
    symbols: &[(&str, Range<u64>)],
) -> Vec<TrueValue> {
    let mut true_values = Vec::new();
    for (source, dwarf) in debug.types() {
        true_values.extend(from_dwarf(description, &dwarf, source));
    }
    true_values.extend((description.stated_facts)(binary));
    true_values.extend(description.thread_local_symbols.iter().find_map(|&from| {
        let (_, place) = symbols
            .iter()
            .find(|(name, _)| name.split('.').next() == Some(from))?;
        Some(TrueValue {
            fact: description.thread_local_fact,
            source: Source::Symbol,
            from,
            value: place.start.cast_signed(),
        })
    }));
    true_values
}

/// The build id of the next file that the module's DWARF needs, and that `root` lacks.
pub fn missing_build_id(module: &Loaded, root: &dyn Root) -> Option<Vec<u8>> {
    DebugFiles::of(module, root).missing_build_id()
}

fn from_dwarf(description: &Description, dwarf: &Dwarf<'_>, source: Source) -> Vec<TrueValue> {
    let queries: Vec<_> = description
        .fields
        .iter()
        .flat_map(|field| field.dwarf)
        .flat_map(|query| query.split(MINUS))
        .collect();
    let answers = dwarf.answer(&queries);
    let answer = |query: &str| match query.split_once(MINUS) {
        Some((end, start)) => answers.get(end)?.checked_sub(*answers.get(start)?),
        None => answers.get(query).copied(),
    };
    let true_values = description.fields.iter().filter_map(|field| {
        let (from, value) = field
            .dwarf
            .iter()
            .find_map(|&query| Some((query, answer(query)?)))?;
        Some(TrueValue {
            fact: field.fact,
            source,
            from,
            value,
        })
    });
    true_values.collect()
}

fn compare_eval_loop(
    eval_loop: &EvalLoop,
    symbols: &[(&str, Range<u64>)],
    found: &[Range<u64>],
) -> Option<Vec<String>> {
    let named: Vec<_> = symbols
        .iter()
        .filter(|(_, range)| !range.is_empty())
        .filter(|(name, _)| eval_loop.is_function(name) || eval_loop.is_handler(name))
        .collect();
    if named.is_empty() {
        return None;
    }
    let mut differences = Vec::new();
    for (name, range) in &named {
        // A handler may be found, but does not have to be.
        if eval_loop.is_function(name) && !found.contains(range) {
            differences.push(format!("{name} at {:#x} was not found", range.start));
        }
    }
    for range in found {
        if named.iter().all(|(_, named)| named != range) {
            differences.push(format!(
                "{:#x}..{:#x} is no part of it",
                range.start, range.end
            ));
        }
    }
    Some(differences)
}
