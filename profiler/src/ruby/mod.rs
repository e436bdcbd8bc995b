//! Ruby: its facts, its walker and the names of its frames.

mod lines;
mod objects;
mod symbolize;
mod walk;

#[cfg(feature = "inspect")]
pub(crate) mod facts;
#[cfg(feature = "inspect")]
mod planning;
#[cfg(feature = "inspect")]
mod table;

use serde::{Deserialize, Serialize};

pub(crate) use symbolize::Symbolizer;
pub(crate) use walk::walk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub walk: walk::Walk,
    iseq: IseqLayout,
    objects: objects::ObjectLayout,
    /// The file address of the variable that holds the names of all ids.
    names: u64,
    /// Ids up to this one are operators, and are their own serial number.
    last_operator_id: u64,
    /// From 3.4 a backtrace shows a `rescue` or `ensure` clause as its method.
    folds_rescue: bool,
    /// From 4.0 a backtrace shows one frame for built-in methods and all that they call in C.
    folds_internal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct IseqLayout {
    body: u32,
    size: u32,
    encoded: u32,
    path: u32,
    label: u32,
    line_entries: u32,
    line_entry_count: u32,
    line_entry_size: u32,
    line_index: u32,
}
