//! Looks up what a sample points to in its message's dictionary. Any index may lie outside its table.

use anyhow::{Context, Result};
use opentelemetry_proto::tonic::{
    common::v1::{AnyValue, KeyValue, any_value::Value},
    profiles::v1development::{Location, ProfilesDictionary},
};
use stackproof_guest::BRIDGE;
use stackproof_profiler::{Frame, Stack};

use super::reasons::in_words;
use crate::{
    judge::Sample,
    subject::formats::{
        budget::Budget,
        dialect::{Hints, KERNEL_FILE, NATIVE_FILE, NO_FILE},
    },
};

const FRAME_TYPE: &str = "profile.frame.type";
const V8: &str = "v8js";
/// Ruby's functions in C have this file.
const FILE_OF_C: &str = "<cfunc>";
const FILE_OF_JIT: &str = "<jitted code>";
const FILE_OF_COLLECTOR: &str = "<gc>";
/// For each type of frame, what it calls nameless code, and what the language's backtrace does.
const NAMELESS: [(&str, &str, &str); 4] = [
    ("php", "<top-level>", "{main}"),
    ("php", "<eval'd code>", "{main}"),
    ("perl", "<top-level>", "(main)"),
    (V8, "<anonymous>", "(anonymous)"),
];
/// The modules that CPython has built in, whose file it gives as `<frozen MODULE>`.
const FROZEN: &str = "importlib._bootstrap importlib._bootstrap_external importlib.machinery \
    importlib.util zipimport abc codecs io os site stat runpy _collections_abc _sitebuiltins \
    genericpath posixpath";

pub const CONVENTIONS: [&str; 5] = [
    "a file with no folder that is named for a frozen module, such as os.py, is <frozen os>",
    "a frame in the file <cfunc> is a function in C, and one in <jitted code> is a native frame",
    "a sample that holds only a phase of the garbage collector, in the file <gc>, is left aside",
    "<top-level>, <eval'd code> and <anonymous> stand for what the language calls code with no name",
    "a frame of V8 that has no line is a built-in or a stub, and counts as a native frame",
];

#[derive(Clone, Copy)]
pub(super) struct Tables<'a>(pub &'a ProfilesDictionary);

fn entry<'a, T>(table: &'a [T], index: i32, of_what: &str) -> Result<&'a T> {
    let found = usize::try_from(index).ok().and_then(|at| table.get(at));
    found.with_context(|| {
        format!(
            "the index {index} lies outside its table of {} {of_what}",
            table.len()
        )
    })
}

/// The OpenTelemetry profiler makes `_bootstrap.py` of `<frozen importlib._bootstrap>`.
fn frozen_file(file: &str) -> Option<String> {
    let stem = file.strip_suffix(".py")?;
    let mut modules = FROZEN.split(' ');
    let module = modules.find(|module| module.rsplit('.').next() == Some(stem))?;
    Some(format!("<frozen {module}>"))
}

fn number_in(value: Option<&AnyValue>) -> Option<u32> {
    match value?.value {
        Some(Value::IntValue(number)) => number.try_into().ok(),
        _ => None,
    }
}

impl<'a> Tables<'a> {
    pub fn string(self, index: i32) -> Result<&'a str> {
        Ok(entry(&self.0.string_table, index, "strings")?)
    }

    pub fn locations(self, stack_index: i32) -> Result<&'a [i32]> {
        Ok(&entry(&self.0.stack_table, stack_index, "stacks")?.location_indices)
    }

    /// The value of an attribute that a resource holds itself.
    pub fn number_among(
        self,
        attributes: impl Iterator<Item = &'a KeyValue>,
        key: &str,
    ) -> Result<Option<u32>> {
        for attribute in attributes {
            if attribute.key == key
                || attribute.key_strindex != 0 && self.string(attribute.key_strindex)? == key
            {
                return Ok(number_in(attribute.value.as_ref()));
            }
        }
        Ok(None)
    }

    pub fn number(self, attributes: &[i32], key: &str) -> Result<Option<u32>> {
        Ok(number_in(self.attribute(attributes, key)?))
    }

    fn attribute(self, indices: &[i32], key: &str) -> Result<Option<&'a AnyValue>> {
        let mut found = None;
        for &index in indices {
            let attribute = entry(&self.0.attribute_table, index, "attributes")?;
            if self.string(attribute.key_strindex)? == key {
                found = attribute.value.as_ref();
            }
        }
        Ok(found)
    }

    fn frame_type(self, location: &Location) -> Result<&'a str> {
        let value = self.attribute(&location.attribute_indices, FRAME_TYPE)?;
        match value.and_then(|it| it.value.as_ref()) {
            Some(Value::StringValue(text)) => Ok(text),
            Some(Value::StringValueStrindex(index)) => self.string(*index),
            _ if location.lines.is_empty() => Ok("native"),
            _ => Ok(""),
        }
    }

    /// A sample that has only this stack, and the reason for which the profiler gave up on it.
    pub fn sample(self, stack_index: i32, hints: Hints<'_>, budget: &mut Budget) -> Result<Sample> {
        let mut sample = Sample::default();
        let frames = &mut sample.stack.frames;
        for &index in self.locations(stack_index)?.iter().rev() {
            let location = entry(&self.0.location_table, index, "locations")?;
            budget.spend(location.attribute_indices.len().saturating_sub(1))?;
            match self.frame_type(location)? {
                "abort-marker" => {
                    budget.spend(1)?;
                    sample.gave_up = Some(in_words(location.address));
                }
                "kernel" => frames.push(budget.frame("", Some(KERNEL_FILE), 0)?),
                "native" => {
                    let function = self.native_function(location, hints)?;
                    frames.push(budget.frame(function, Some(NATIVE_FILE), 0)?);
                }
                kind => frames.extend(self.interpreted(location, kind, budget)?),
            }
        }
        let is_of_collector = |frame: &Frame| frame.file.as_deref() == Some(FILE_OF_COLLECTOR);
        sample.stack.gc = frames
            .extract_if(.., |frame| is_of_collector(frame))
            .count()
            > 0;
        Ok(sample)
    }

    /// Only the workloads' own C needs a name.
    fn native_function<'h>(self, location: &Location, hints: Hints<'h>) -> Result<&'h str> {
        if location.mapping_index == 0 {
            return Ok("");
        }
        let mapping = entry(&self.0.mapping_table, location.mapping_index, "mappings")?;
        let file = self.string(mapping.filename_strindex)?;
        let is_bridge = file.rsplit('/').next() == BRIDGE.rsplit('/').next();
        let mut functions = hints.bridge_functions.iter().filter(|_| is_bridge);
        let function = functions.find(|(_, range)| range.contains(&location.address));
        Ok(function.map_or("", |(name, _)| name))
    }

    /// A location has several lines where calls were inlined, the innermost first.
    fn interpreted(
        self,
        location: &Location,
        kind: &str,
        budget: &mut Budget,
    ) -> Result<Vec<Frame>> {
        if location.lines.is_empty() {
            return Ok(vec![match kind {
                V8 => budget.frame("", Some(NATIVE_FILE), 0)?,
                _ => budget.frame(Stack::UNREADABLE, Some(NO_FILE), 0)?,
            }]);
        }
        let mut frames = Vec::new();
        for line in location.lines.iter().rev() {
            let function = entry(&self.0.function_table, line.function_index, "functions")?;
            let name = self.string(function.name_strindex)?;
            let nameless = NAMELESS
                .iter()
                .find(|&&(of, theirs, _)| kind.starts_with(of) && theirs == name);
            let name = nameless.map_or(name, |&(_, _, ours)| ours);
            let file = match self.string(function.filename_strindex)? {
                _ if kind == V8 && line.line == 0 => NATIVE_FILE,
                "" | FILE_OF_C => NO_FILE,
                FILE_OF_JIT => NATIVE_FILE,
                file => file,
            };
            let frozen = frozen_file(file);
            let file = frozen.as_deref().unwrap_or(file);
            frames.push(budget.frame(name, Some(file), line.line.max(0) as u64)?);
        }
        Ok(frames)
    }
}
