//! Looks up the fields that a user names, as DWARF or the interpreter itself names them.

use crate::{
    Fact, Facts, Source,
    elf::{Binary, DebugFiles, Loaded, Root},
    runtime::READERS,
};

/// A name with this ending stands for a struct's size and for all its fields.
pub const WHOLE_STRUCT: &str = ".*";

/// Gives each field by its name. One that the build lacks is left out.
pub fn watch(names: &[String], module: &Loaded, root: &dyn Root) -> Facts {
    let mut found = Facts::new();
    if names.is_empty() {
        return found;
    }
    let Ok(binary) = Binary::parse(&module.bytes) else {
        return found;
    };
    let mut add = |name: &str, value, source| {
        let fact = Fact::number(value, source, name);
        found.entry(name.to_owned()).or_insert(fact);
    };
    for description in READERS.iter().map(|reader| &reader.description) {
        let fields_of = |group: &str| {
            let mut all = (description.stated_names)();
            all.retain(|name| is_within(name, group));
            all
        };
        for name in spelt_out(names, fields_of) {
            if let Some(value) = (description.stated_offset)(&binary, &name) {
                add(&name, value, Source::DebugOffsets);
            }
        }
    }
    let debug = DebugFiles::of(module, root);
    for (source, dwarf) in debug.types() {
        let names = spelt_out(names, |path| dwarf.fields_of(path));
        for (name, value) in dwarf.answer(&Vec::from_iter(names.iter().map(String::as_str))) {
            add(name, value, source);
        }
    }
    found
}

/// Those of `names` for which [`watch`] has found nothing.
pub fn not_watched(names: &[String], found: &Facts) -> Vec<String> {
    let is_found = |name: &String| match name.strip_suffix(WHOLE_STRUCT) {
        Some(path) => found.keys().any(|field| is_within(field, path)),
        None => found.contains_key(name),
    };
    names.iter().filter(|it| !is_found(it)).cloned().collect()
}

fn is_within(field: &str, path: &str) -> bool {
    field
        .strip_prefix(path)
        .is_some_and(|rest| rest.starts_with('.'))
}

fn spelt_out(names: &[String], fields_of: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let mut all = Vec::new();
    for name in names {
        match name.strip_suffix(WHOLE_STRUCT) {
            Some(path) => all.extend(fields_of(path).into_iter().chain([path.to_owned()])),
            None => all.push(name.clone()),
        }
    }
    all
}
