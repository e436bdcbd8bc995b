//! Second sources for a file's facts: DWARF, symbols, and the offsets that an interpreter states
//! itself.

use std::ops::Range;

use super::program::Program;
use crate::{
    Fact, Facts, Source,
    elf::{Binary, DebugFiles, Dwarf, Loaded, Root},
    extract::{Description, EvalLoop, TrueValue},
    runtime::READERS,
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
            .find(|reader| reader.runtime == program.runtime)
        else {
            return Self::default();
        };
        let description = &reader.description;
        let debug = DebugFiles::of(module, root);
        let mut symbols = crate::elf::symbols(debug.fullest());

        let mut true_values = debug
            .dwarf()
            .map(|dwarf| from_dwarf(description, &dwarf))
            .unwrap_or_default();
        true_values.extend((description.stated_facts)(&binary));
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
        let facts = &program.inspection.facts;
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

/// Looks up the offsets of fields that a user names as DWARF or the interpreter itself does. A
/// field that the build lacks is left out.
pub fn watch(names: &[String], module: &Loaded, root: &dyn Root) -> Facts {
    if names.is_empty() {
        return Facts::new();
    }
    let Ok(binary) = Binary::parse(&module.bytes) else {
        return Facts::new();
    };
    let debug = DebugFiles::of(module, root);
    let queries: Vec<_> = names.iter().map(String::as_str).collect();
    let dwarf = debug
        .dwarf()
        .map(|dwarf| dwarf.answer(&queries))
        .unwrap_or_default();
    let fact = |name: &str| {
        let stated = READERS
            .iter()
            .find_map(|reader| (reader.description.stated_offset)(&binary, name));
        let (value, source) = match stated {
            Some(value) => (value, Source::DebugOffsets),
            None => (*dwarf.get(name)?, Source::Dwarf),
        };
        Some((name.to_owned(), Fact::number(value, source, name)))
    };
    queries.into_iter().filter_map(fact).collect()
}

/// The build id of the next file that the module's DWARF needs, and that `root` lacks.
pub fn missing_build_id(module: &Loaded, root: &dyn Root) -> Option<Vec<u8>> {
    DebugFiles::of(module, root).missing_build_id()
}

fn from_dwarf(description: &Description, dwarf: &Dwarf<'_>) -> Vec<TrueValue> {
    let queries: Vec<_> = description
        .fields
        .iter()
        .flat_map(|field| field.dwarf)
        .copied()
        .collect();
    let answers = dwarf.answer(&queries);
    let true_values = description.fields.iter().filter_map(|field| {
        let (from, &value) = field
            .dwarf
            .iter()
            .find_map(|&query| Some((query, answers.get(query)?)))?;
        Some(TrueValue {
            fact: field.fact,
            source: Source::Dwarf,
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
