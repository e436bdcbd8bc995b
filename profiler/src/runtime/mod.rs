//! The only list of the runtimes that the profiler reads.
//!
//! To add one, implement [`Reader`] in a module of this folder, add its line to `readers!` at the
//! end of this file, and give it a step and a program in `bpf/`.

mod cpython;
mod reader;
mod ruby;

#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Frame, Memory, Stack,
    frame::{Ending, Walked},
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
    pub runtime: Runtime,
    pub description: Description,
    pub extract: fn(&mut Extractor<'_>) -> Result<Extracted<Layout>, ExtractError>,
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
    ($($variant:ident => $reader:ty,)*) => {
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
        pub(crate) static READERS: [Registration; COUNT] = [$(Registration {
            runtime: Runtime::$variant,
            description: <$reader>::DESCRIPTION,
            extract: |extractor| Ok(<$reader>::extract(extractor)?.map_layout(Layout::$variant)),
        }),*];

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

            pub fn walk(&self, memory: &impl Memory, thread_state: u64, innermost: u64) -> Walked {
                match self {
                    $(Self::$variant(layout) => layout.walk(memory, thread_state, innermost),)*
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
}
