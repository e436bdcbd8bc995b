//! Turns Ruby's facts into its routes and its layout.

use super::{
    layout::{IseqLayout, RubyLayout},
    objects::ObjectLayout,
    walk::ControlFrameOffsets,
};
use crate::{
    Route,
    extract::{ExtractError, Extractor, Routes, table::Release},
};

/// What was decoded on the way to the collector and to the names of ids.
pub(super) struct Globals {
    pub vm: u64,
    pub objspace: i64,
    pub count: i64,
    /// The position of the collector's flag, in bits from the start of the objspace.
    pub during_gc: i64,
    pub names: u64,
}

pub(super) fn routes(
    extractor: &mut Extractor<'_>,
    globals: &Globals,
) -> Result<Routes, ExtractError> {
    let objspace = Route::from_global(globals.vm).then(&[globals.objspace]);
    let gc_count = objspace.then(&[globals.count]);
    let identity = [
        extractor.offset("ruby.ec.thread")?,
        extractor.offset("ruby.thread.self")?,
    ]
    .map(i64::from);
    Ok(Routes {
        identity: Route::from_thread(&identity),
        probes: ["ruby.vm.objspace", "ruby.objspace.gc_count"]
            .map(|fact| (fact.into(), gc_count))
            .into(),
        innermost: Route::from_thread(&[extractor.offset("ruby.ec.cfp")?.into()]),
        gc: objspace.then(&[globals.during_gc.div_euclid(8)]),
        gc_mask: 1 << globals.during_gc.rem_euclid(8),
        gc_facts: vec!["ruby.objspace.during_gc_bit".into()],
    })
}

pub(super) fn layout(
    extractor: &mut Extractor<'_>,
    release: Release,
    globals: &Globals,
) -> Result<RubyLayout, ExtractError> {
    Ok(RubyLayout {
        walk: walk(extractor)?,
        iseq: iseq(extractor)?,
        objects: ObjectLayout {
            string_length: extractor.offset("ruby.string.length")?,
            string_pointer: extractor.offset("ruby.string.pointer")?,
            string_embedded: extractor.offset("ruby.string.embedded")?,
            array_length: extractor.offset("ruby.array.length")?,
            array_pointer: extractor.offset("ruby.array.pointer")?,
        },
        names: globals.names,
        last_operator_id: extractor.offset("ruby.id.last_operator")?.into(),
        folds_rescue: release >= 3_04,
        folds_internal: release >= 4_00,
    })
}

fn walk(extractor: &mut Extractor<'_>) -> Result<ControlFrameOffsets, ExtractError> {
    Ok(ControlFrameOffsets {
        vm_stack: extractor.offset("ruby.ec.vm_stack")?,
        vm_stack_size: extractor.offset("ruby.ec.vm_stack_size")?,
        frame_size: extractor.offset("ruby.frame.size")?,
        pc: extractor.offset("ruby.frame.pc")?,
        iseq: extractor.offset("ruby.frame.iseq")?,
        ep: extractor.offset("ruby.frame.ep")?,
        definition: extractor.offset("ruby.method.definition")?,
        original_id: extractor.offset("ruby.method.original_id")?,
    })
}

fn iseq(extractor: &mut Extractor<'_>) -> Result<IseqLayout, ExtractError> {
    Ok(IseqLayout {
        body: extractor.offset("ruby.iseq.body")?,
        size: extractor.offset("ruby.iseq.size")?,
        encoded: extractor.offset("ruby.iseq.encoded")?,
        path: extractor.offset("ruby.iseq.path")?,
        label: extractor.offset("ruby.iseq.label")?,
        line_entries: extractor.offset("ruby.iseq.line_entries")?,
        line_entry_count: extractor.offset("ruby.iseq.line_entry_count")?,
        line_entry_size: extractor.offset("ruby.iseq.line_entry_size")?,
        line_index: extractor.offset("ruby.iseq.line_index")?,
    })
}
