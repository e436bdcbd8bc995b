//! The names that facts and fields can have, so that a misspelt one can be told.

use std::collections::HashMap;

use crate::{
    elf::{Binary, DebugFiles, Loaded, Root},
    extract::{libc, table::MINUS},
    kernel::TPBASE,
    runtime::READERS,
};

/// The name of every fact that some interpreter, libc or kernel can give. A `*` at the end of one
/// stands for names that only a build's own file tells.
pub fn fact_names() -> Vec<&'static str> {
    let mut names = vec![TPBASE];
    names.extend(libc::FACTS);
    for reader in READERS {
        names.extend(reader.description.fields.iter().map(|field| field.fact));
        names.extend(reader.description.other_facts);
    }
    names
}

/// Whether [`fact_names`] covers this name.
pub fn is_fact(name: &str) -> bool {
    let covers = |known: &str| match known.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == known,
    };
    fact_names().into_iter().any(covers)
}

/// The fields that the readers know some release to have, spelt as [`watch`](super::watch) takes
/// them.
pub fn field_names() -> Vec<String> {
    let mut names = Vec::new();
    for reader in READERS {
        names.extend((reader.description.stated_names)());
        let in_dwarf = reader
            .description
            .fields
            .iter()
            .flat_map(|field| field.dwarf);
        names.extend(
            in_dwarf
                .flat_map(|query| query.split(MINUS))
                .map(String::from),
        );
    }
    names
}

/// For each of `names`, the fields of the build that differ from it in one part, where `is_near`
/// accepts that part in place of the one that was written.
pub fn names_near(
    names: &[&str],
    module: &Loaded,
    root: &dyn Root,
    is_near: &dyn Fn(&str, &str) -> bool,
) -> Vec<Vec<String>> {
    let Ok(binary) = Binary::parse(&module.bytes) else {
        return Vec::new();
    };
    let debug = DebugFiles::of(module, root);
    let described = debug.types();
    let mut stated = Vec::new();
    for reader in READERS {
        let mut all = (reader.description.stated_names)();
        all.retain(|name| (reader.description.stated_offset)(&binary, name).is_some());
        stated.extend(all);
    }
    let types = Vec::from_iter(described.iter().flat_map(|(_, dwarf)| dwarf.names()));
    let stated_parts = stated.iter().flat_map(|name| name.split('.'));
    let parts: Vec<_> = types
        .iter()
        .map(String::as_str)
        .chain(stated_parts)
        .collect();

    let respellings = |name: &&str| {
        let written: Vec<_> = name.split('.').collect();
        let mut respelt = Vec::new();
        for (index, part) in written.iter().enumerate() {
            for other in parts.iter().filter(|other| is_near(part, other)) {
                respelt.push(
                    [&written[..index], &[*other], &written[index + 1..]]
                        .concat()
                        .join("."),
                );
            }
        }
        respelt
    };
    let mut near: Vec<_> = names.iter().map(respellings).collect();
    let asked = near.concat();
    let queries: Vec<_> = asked.iter().map(String::as_str).collect();
    let answers = described.iter().flat_map(|(_, it)| it.answer(&queries));
    let answers: HashMap<_, _> = answers.collect();
    for respelt in &mut near {
        respelt.retain(|name| answers.contains_key(name.as_str()) || stated.contains(name));
    }
    near
}
