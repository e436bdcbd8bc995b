//! Turns Ruby's facts into a blueprint.

use super::{IseqLayout, Layout, objects::ObjectLayout, walk::Walk};
use crate::{
    Blueprint, Route,
    inspect::{InspectError, findings::Findings, table::Release},
    runtime,
};

/// What was decoded on the way to the collector and to the names of ids.
pub(super) struct Anchors {
    pub vm: u64,
    pub objspace: i64,
    pub count: i64,
    /// In bits from the start of the objspace.
    pub during_gc: i64,
    pub names: u64,
}

pub(super) fn blueprint(
    at: &mut Findings<'_>,
    release: Release,
    anchors: &Anchors,
) -> Result<Blueprint, InspectError> {
    let objspace = Route::from_global(anchors.vm).then(&[anchors.objspace]);
    let gc_count = objspace.then(&[anchors.count]);
    let identity = [at.offset("ruby.ec.thread")?, at.offset("ruby.thread.self")?].map(i64::from);
    let layout = Layout {
        walk: walk(at)?,
        iseq: iseq(at)?,
        objects: ObjectLayout {
            string_length: at.offset("ruby.string.length")?,
            string_pointer: at.offset("ruby.string.pointer")?,
            string_embedded: at.offset("ruby.string.embedded")?,
            array_length: at.offset("ruby.array.length")?,
            array_pointer: at.offset("ruby.array.pointer")?,
        },
        names: anchors.names,
        last_operator_id: at.offset("ruby.id.last_operator")?.into(),
        folds_rescue: release >= 3_04,
        folds_internal: release >= 4_00,
    };
    Ok(Blueprint {
        ways: Vec::new(),
        identity: Route::from_thread(&identity),
        probes: ["ruby.vm.objspace", "ruby.objspace.gc_count"]
            .map(|fact| (fact.into(), gc_count))
            .into(),
        innermost: Route::from_thread(&[at.offset("ruby.ec.cfp")?.into()]),
        gc: objspace.then(&[anchors.during_gc.div_euclid(8)]),
        gc_mask: 1 << anchors.during_gc.rem_euclid(8),
        gc_facts: vec!["ruby.objspace.during_gc_bit".into()],
        layout: runtime::Layout::Ruby(layout),
        link_base: at.binary.link_base(),
        eval_loop: Vec::new(),
    })
}

fn walk(at: &mut Findings<'_>) -> Result<Walk, InspectError> {
    Ok(Walk {
        vm_stack: at.offset("ruby.ec.vm_stack")?,
        vm_stack_size: at.offset("ruby.ec.vm_stack_size")?,
        frame_size: at.offset("ruby.frame.size")?,
        pc: at.offset("ruby.frame.pc")?,
        iseq: at.offset("ruby.frame.iseq")?,
        ep: at.offset("ruby.frame.ep")?,
        definition: at.offset("ruby.method.definition")?,
        original_id: at.offset("ruby.method.original_id")?,
    })
}

fn iseq(at: &mut Findings<'_>) -> Result<IseqLayout, InspectError> {
    Ok(IseqLayout {
        body: at.offset("ruby.iseq.body")?,
        size: at.offset("ruby.iseq.size")?,
        encoded: at.offset("ruby.iseq.encoded")?,
        path: at.offset("ruby.iseq.path")?,
        label: at.offset("ruby.iseq.label")?,
        line_entries: at.offset("ruby.iseq.line_entries")?,
        line_entry_count: at.offset("ruby.iseq.line_entry_count")?,
        line_entry_size: at.offset("ruby.iseq.line_entry_size")?,
        line_index: at.offset("ruby.iseq.line_index")?,
    })
}
