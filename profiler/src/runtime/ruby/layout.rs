//! The offsets of one Ruby build. Blueprints store them, so the fields keep their names.

use serde::{Deserialize, Serialize};

use super::{objects::ObjectLayout, walk::ControlFrameOffsets};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RubyLayout {
    pub(super) walk: ControlFrameOffsets,
    pub(super) iseq: IseqLayout,
    pub(super) objects: ObjectLayout,
    /// The file address of the variable that holds the names of all ids.
    pub(super) names: u64,
    /// Ids up to this one are operators, and are their own serial number.
    pub(super) last_operator_id: u64,
    /// From 3.4 a backtrace shows a `rescue` or `ensure` clause as its method.
    pub(super) folds_rescue: bool,
    /// From 4.0 a backtrace shows one frame for built-in methods and all that they call in C.
    pub(super) folds_internal: bool,
}

impl RubyLayout {
    /// `struct ruby_names` in `bpf/ruby_names.h`, after its first field.
    pub(super) fn bpf_names(&self) -> [u32; 14] {
        let Self { iseq, objects, .. } = self;
        // No field that is read lies after these.
        let body_size = iseq.parent.unwrap_or(iseq.line_index).saturating_add(8);
        [
            self.last_operator_id as u32,
            iseq.body,
            body_size,
            iseq.encoded,
            iseq.path,
            iseq.label,
            iseq.line_entries,
            iseq.line_entry_size,
            iseq.line_index,
            iseq.parent.unwrap_or(0),
            objects.string_length,
            objects.string_pointer,
            objects.string_embedded,
            objects.array_pointer,
        ]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct IseqLayout {
    pub(super) body: u32,
    pub(super) size: u32,
    pub(super) encoded: u32,
    pub(super) path: u32,
    pub(super) label: u32,
    pub(super) line_entries: u32,
    pub(super) line_entry_count: u32,
    pub(super) line_entry_size: u32,
    pub(super) line_index: u32,
    /// From 3.4 an `eval` has no label of its own, and a backtrace gives it that of this iseq.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) parent: Option<u32>,
}
