//! What other sources than a fact's own say of it: DWARF, symbols and `_Py_DebugOffsets`.

use std::ops::Range;

use super::{Description, Loaded, Program, Root, description};
use crate::{
    Fact, Facts, Source,
    cpython::DebugOffsets,
    elf::{Binary, Dwarf},
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileTruth {
    pub true_values: Vec<TrueValue>,
    /// Where symbols name the eval loop: how the ranges that were found differ from theirs.
    pub eval_loop: Option<Vec<String>>,
    /// The file has more than its exports to go by.
    pub has_symbols: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrueValue {
    pub fact: &'static str,
    pub source: Source,
    pub from: &'static str,
    pub value: i64,
}

impl FileTruth {
    /// `module` is the program's interpreter; its separate debug file is looked for in `root`.
    pub fn of(program: &Program, module: &Loaded, root: &dyn Root) -> Self {
        let Ok(binary) = Binary::parse(&module.bytes) else {
            return Self::default();
        };
        let description = description(program.runtime);
        let debug = binary.debug_file(root, &module.path);
        let fullest = debug.as_ref().map_or(&module.bytes, |debug| &debug.bytes);
        let symbols = crate::elf::symbols(fullest);

        let mut true_values = Dwarf::of(fullest)
            .map(|dwarf| from_dwarf(description, &dwarf))
            .unwrap_or_default();
        let stated = (description.self_description)(&binary).into_iter();
        true_values.extend(stated.map(|(fact, value)| TrueValue {
            fact,
            source: Source::DebugOffsets,
            from: "_PyRuntime",
            value,
        }));
        let (fact, names) = description.thread_local;
        true_values.extend(names.iter().find_map(|&from| {
            let (_, place) = symbols
                .iter()
                .find(|(name, _)| name.split('.').next() == Some(from))?;
            Some(TrueValue {
                fact,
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

        let eval_loop = compare_eval_loop(description, &symbols, &program.blueprint.eval_loop);
        Self {
            true_values,
            eval_loop,
            has_symbols: !crate::elf::symbols(&module.bytes).is_empty(),
        }
    }
}

/// The offsets of fields that a user names as `_Py_DebugOffsets` or DWARF does, for those that the build has.
pub fn watch(names: &[String], module: &Loaded, root: &dyn Root) -> Facts {
    let Some(binary) = Binary::parse(&module.bytes)
        .ok()
        .filter(|_| !names.is_empty())
    else {
        return Facts::new();
    };
    let debug = binary.debug_file(root, &module.path);
    let queries: Vec<_> = names.iter().map(String::as_str).collect();
    let dwarf = Dwarf::of(&debug.as_ref().unwrap_or(module).bytes)
        .map(|dwarf| dwarf.answer(&queries))
        .unwrap_or_default();
    let stated = DebugOffsets::of(&binary);
    let fact = |name: &str| {
        let stated = stated
            .as_ref()
            .and_then(|stated| stated.get(name))
            .map(|value| (value, Source::DebugOffsets));
        let (value, source) = stated.or(dwarf.get(name).map(|&value| (value, Source::Dwarf)))?;
        Some((name.to_owned(), Fact::number(value, source, name)))
    };
    queries.into_iter().filter_map(fact).collect()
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
    description: &Description,
    symbols: &[(&str, Range<u64>)],
    found: &[Range<u64>],
) -> Option<Vec<String>> {
    let owned = symbols.iter().filter(|(_, range)| !range.is_empty());
    let owned: Vec<_> = owned
        .filter_map(|(name, range)| Some((name, range, description.eval_loop.owns(name)?)))
        .collect();
    let missed = owned
        .iter()
        .filter(|(_, range, required)| *required && !found.contains(range));
    let stray = found
        .iter()
        .filter(|&range| owned.iter().all(|(_, named, _)| *named != range));
    let missed =
        missed.map(|(name, range, _)| format!("{name} at {:#x} was not found", range.start));
    let stray = stray.map(|range| format!("{:#x}..{:#x} is no part of it", range.start, range.end));
    (!owned.is_empty()).then(|| missed.chain(stray).collect())
}
