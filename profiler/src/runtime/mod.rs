//! The only list of the runtimes that the profiler reads.
//!
//! To add one, implement [`Reader`] in a module of this folder, add its line to `readers!` at the
//! end of this file, and give it a step and a program in `bpf/`.

mod cpython;
mod luajit;
#[cfg(feature = "inspect")]
mod node;
mod perl;
mod php;
mod reader;
mod ruby;

#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Frame, Memory, Stack,
    frame::{Ending, Start, Walked},
    registers::Registers,
    route::Search,
};
#[cfg(feature = "inspect")]
use crate::{
    elf::Binary,
    extract::{Description, ExtractError, Extracted, Extractor},
};
use reader::{FrameNamer, Reader};

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A reader's line in the list, as far as it is needed to inspect a file.
#[cfg(feature = "inspect")]
pub(crate) struct Registration {
    /// The runtime's name in facts, matrix files and JSON.
    pub name: &'static str,
    pub description: Description,
    pub extraction: Extraction,
}

#[cfg(feature = "inspect")]
type Extract<T> = fn(&mut Extractor<'_>) -> Result<T, ExtractError>;

/// How a runtime's facts are recorded, and what comes of them.
#[cfg(feature = "inspect")]
pub(crate) enum Extraction {
    WithPlan(Runtime, Extract<Extracted<Layout>>),
    /// Its frames are not read, so this gives only its version.
    FactsAlone(Extract<String>),
}

/// The reader for the interpreter in this file, which is known by its exports and not by its name.
#[cfg(feature = "inspect")]
pub(crate) fn recognise(binary: &Binary<'_>) -> Option<&'static Registration> {
    READERS
        .iter()
        .find(|reader| binary.export(reader.description.marker).is_some())
}

/// Names raw frames. It remembers what it has read, so it serves only one moment of the
/// process: the interpreter frees code objects and reuses their addresses.
pub(crate) struct Symbolizer<'a>(Box<dyn FrameNamer + 'a>);

impl Symbolizer<'_> {
    pub(crate) fn stack(&mut self, walked: &Walked, gc: bool) -> Stack {
        let mut frames = self.0.frames(&walked.frames);
        if walked.ending == Ending::Broken {
            frames.push(Frame::unreadable());
        }
        frames.reverse();
        Stack {
            frames,
            cut: walked.ending == Ending::Cut,
            gc,
        }
    }
}

/// Defines [`Runtime`] and [`Layout`] with one variant for each reader, and dispatches to them.
/// They are enums and not trait objects because blueprints and jobs are serialized.
macro_rules! readers {
    ($($variant:ident => $reader:ty,)*; facts alone: $($unread:ident,)*) => {
        const COUNT: usize = [$(Runtime::$variant),*].len();

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Runtime {
            $($variant,)*
        }

        impl Runtime {
            pub const ALL: [Self; COUNT] = [$(Self::$variant),*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => <$reader>::NAME,)*
                }
            }
        }

        #[cfg(feature = "inspect")]
        pub(crate) static READERS: &[Registration] = &[
            $(Registration {
                name: <$reader>::NAME,
                description: <$reader>::DESCRIPTION,
                extraction: Extraction::WithPlan(Runtime::$variant, |extractor| {
                    Ok(<$reader>::extract(extractor)?.map_layout(Layout::$variant))
                }),
            },)*
            $(Registration {
                name: $unread::NAME,
                description: $unread::DESCRIPTION,
                extraction: Extraction::FactsAlone($unread::extract),
            },)*
        ];

        /// The offsets of one build's frames and of the objects that name them.
        /// [`Reader`] describes the methods.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub(crate) enum Layout {
            $($variant($reader),)*
        }

        impl Layout {
            pub fn bpf_program(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => <$reader>::BPF_PROGRAM,)*
                }
            }

            pub fn runtime(&self) -> Runtime {
                match self {
                    $(Self::$variant(_) => Runtime::$variant,)*
                }
            }

            pub fn bpf_offsets(&self) -> Vec<u8> {
                match self {
                    $(Self::$variant(layout) => layout.bpf_offsets(),)*
                }
            }

            pub fn search(&self, memory: &impl Memory, thread: &Registers, by: Search) -> Option<u64> {
                match self {
                    $(Self::$variant(layout) => layout.search(memory, thread, by),)*
                }
            }

            pub fn walk(&self, memory: &impl Memory, start: &Start) -> Walked {
                match self {
                    $(Self::$variant(layout) => layout.walk(memory, start),)*
                }
            }

            pub fn symbolizer<'a>(&'a self, memory: &'a impl Memory, bias: u64) -> Symbolizer<'a> {
                match self {
                    $(Self::$variant(layout) => Symbolizer(Box::new(layout.namer(memory, bias))),)*
                }
            }

            pub fn skew(&mut self) {
                match self {
                    $(Self::$variant(layout) => layout.skew(),)*
                }
            }
        }
    };
}

readers! {
    Cpython => cpython::CpythonLayout,
    Ruby => ruby::RubyLayout,
    Php => php::PhpLayout,
    Perl => perl::PerlLayout,
    Luajit => luajit::LuajitLayout,
    ; facts alone: node,
}
