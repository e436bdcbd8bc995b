//! Turns Ruby's facts into its routes and its layout.

use super::{
    layout::{IseqLayout, RubyLayout},
    objects::ObjectLayout,
    walk::ControlFrameOffsets,
};
use crate::{
    Route,
    extract::{ExtractError, Routes, Values, table::Release},
    lock::Lock,
};

/// The file addresses of the variables that lead to the collector and to the names of ids.
pub(super) struct Globals {
    pub vm: u64,
    pub names: u64,
    /// Only 2.7 has a global for the execution context that holds the VM's lock.
    pub running_ec: Option<u64>,
}

pub(super) fn routes(values: Values<'_>, globals: &Globals) -> Result<Routes, ExtractError> {
    let objspace = Route::from_global(globals.vm).then(&[values.required("ruby.vm.objspace")?]);
    let gc_count = objspace.then(&[values.required("ruby.objspace.gc_count")?]);
    let during_gc = values.required("ruby.objspace.during_gc_bit")?;
    let identity = [
        values.offset("ruby.ec.thread")?,
        values.offset("ruby.thread.self")?,
    ]
    .map(i64::from);
    let holder = match globals.running_ec {
        Some(global) => Route::from_global(global),
        None => {
            // A thread's ractor is the field after `self`.
            let [thread, object] = identity;
            let running_ec = values.required("ruby.ractor.running_ec")?;
            Route::from_thread(&[thread, object + 8, running_ec])
        }
    };
    Ok(Routes {
        lock: Some(Lock::Holder {
            route: holder,
            thread_id: None,
        }),
        identity: Route::from_thread(&identity),
        probes: ["ruby.vm.objspace", "ruby.objspace.gc_count"]
            .map(|fact| (fact.into(), gc_count))
            .into(),
        innermost: Route::from_thread(&[values.offset("ruby.ec.cfp")?.into()]),
        gc: objspace.then(&[during_gc.div_euclid(8)]),
        gc_mask: 1 << during_gc.rem_euclid(8),
    })
}

pub(super) fn layout(
    values: Values<'_>,
    release: Release,
    globals: &Globals,
) -> Result<RubyLayout, ExtractError> {
    Ok(RubyLayout {
        walk: walk(values)?,
        iseq: iseq(values, release)?,
        objects: ObjectLayout {
            string_length: values.offset("ruby.string.length")?,
            string_pointer: values.offset("ruby.string.pointer")?,
            string_embedded: values.offset("ruby.string.embedded")?,
            array_length: values.offset("ruby.array.length")?,
            array_pointer: values.offset("ruby.array.pointer")?,
        },
        names: globals.names,
        last_operator_id: values.offset("ruby.id.last_operator")?.into(),
        folds_rescue: release >= 3_04,
        folds_internal: release >= 4_00,
    })
}

fn walk(values: Values<'_>) -> Result<ControlFrameOffsets, ExtractError> {
    Ok(ControlFrameOffsets {
        vm_stack: values.offset("ruby.ec.vm_stack")?,
        vm_stack_size: values.offset("ruby.ec.vm_stack_size")?,
        frame_size: values.offset("ruby.frame.size")?,
        pc: values.offset("ruby.frame.pc")?,
        iseq: values.offset("ruby.frame.iseq")?,
        ep: values.offset("ruby.frame.ep")?,
        definition: values.offset("ruby.method.definition")?,
        original_id: values.offset("ruby.method.original_id")?,
    })
}

fn iseq(values: Values<'_>, release: Release) -> Result<IseqLayout, ExtractError> {
    let line_index = values.offset("ruby.iseq.line_index")?;
    // Between the two lie the tables of locals and of catches, and from 4.0 the locals' states.
    let words_to_parent = if release >= 4_00 { 4 } else { 3 };
    Ok(IseqLayout {
        body: values.offset("ruby.iseq.body")?,
        size: values.offset("ruby.iseq.size")?,
        encoded: values.offset("ruby.iseq.encoded")?,
        path: values.offset("ruby.iseq.path")?,
        label: values.offset("ruby.iseq.label")?,
        line_entries: values.offset("ruby.iseq.line_entries")?,
        line_entry_count: values.offset("ruby.iseq.line_entry_count")?,
        line_entry_size: values.offset("ruby.iseq.line_entry_size")?,
        line_index,
        parent: (release >= 3_04).then_some(line_index.saturating_add(8 * words_to_parent)),
    })
}
