//! The facts of Node, from 18. Its stacks are not read.
//!
//! V8 states its layout for debuggers, in some 500 variables whose names start with `v8dbg_`. Profilers
//! read them by name, so a constant that is renamed or dropped breaks them as surely as one that moves.
//! `selection.rs` says which of them lead from a frame to a function, a file and a line.
//!
//! Profilers also need a few symbols that V8 does not mean to offer. A fact says of each whether it is
//! `exported`, only in the `symbol-table`, which stripping takes away, or `absent`.

mod selection;

use std::ops::Range;

use crate::{
    Fact, Source, Value,
    elf::Binary,
    extract::{Description, ExtractError, Extractor},
};

pub(super) const NAME: &str = "node";

pub(super) const DESCRIPTION: Description = Description {
    title: "Node",
    marker: "node_module_register",
    texts: [BEFORE_VERSION, "NODE_OPTIONS"],
    other_facts: &[SYMBOLS[0].0, SYMBOLS[1].0, SYMBOLS[2].0, ANY_CONSTANT],
    stated_offset: |binary, name| {
        let variable = binary.export(name).filter(|_| name.starts_with(PREFIX))?;
        value_of(binary, &variable)
    },
    ..Description::STATING_NOTHING
};

const BEFORE_VERSION: &str = "node.js/v";
const OLDEST_MAJOR: u32 = 18;
const PREFIX: &str = "v8dbg_";
const ANY_CONSTANT: &str = "node.v8dbg.*";

/// Each fact with its symbol: the sizes of the bytecodes, and two that lead to the built-in code.
const SYMBOLS: [(&str, &str); 3] = [
    (
        "node.symbol.kBytecodeSizes",
        "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE",
    ),
    (
        "node.symbol.DefaultSnapshotBlob",
        "_ZN2v88internal8Snapshot19DefaultSnapshotBlobEv",
    ),
    (
        "node.symbol.embedded_blob_code",
        "v8_Default_embedded_blob_code_",
    ),
];

/// Records the facts, and gives the version.
pub(super) fn extract(extractor: &mut Extractor<'_>) -> Result<String, ExtractError> {
    let version = extractor.version_after(BEFORE_VERSION)?;
    let major = version.split('.').next().and_then(|it| it.parse().ok());
    if major < Some(OLDEST_MAJOR) {
        return Err(ExtractError::TooOld {
            found: format!("Node {version}"),
            oldest: "18",
        });
    }
    let binary = extractor.binary;
    let hidden = Vec::from_iter(binary.own_symbols());
    for (symbol, variable) in hidden.iter().cloned().chain(binary.exports()) {
        if let Some(name) = symbol.strip_prefix(PREFIX)
            && selection::is_read_by_profilers(name)
            && let Some(value) = value_of(binary, &variable)
        {
            let fact = ANY_CONSTANT.replace('*', name);
            extractor.record(&fact, value, Source::Symbol, symbol);
        }
    }
    for (name, symbol) in SYMBOLS {
        let place = if binary.export(symbol).is_some() {
            "exported"
        } else if hidden.iter().any(|(other, _)| *other == symbol) {
            "symbol-table"
        } else {
            "absent"
        };
        let fact = Fact {
            value: Value::Word(place.into()),
            source: Source::Symbol,
            from: symbol.into(),
        };
        extractor.facts.insert(name.into(), fact);
    }
    Ok(version)
}

/// Each constant is an `int`. One that is 0 takes no room in the file.
fn value_of(binary: &Binary<'_>, variable: &Range<u64>) -> Option<i64> {
    if variable.end - variable.start != 4 {
        return None;
    }
    let bytes = binary.bytes(variable.start).and_then(<[u8]>::first_chunk);
    Some(bytes.map_or(0, |bytes| i32::from_le_bytes(*bytes)).into())
}
