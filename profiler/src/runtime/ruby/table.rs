//! Ruby's fields: what DWARF calls them, and the offsets that have held within each minor version.

use crate::extract::table::{Field, NOT_LISTED, field};

pub(super) const FIELDS: &[Field] = &[
    field(
        "ruby.vm.objspace",
        &["rb_vm_struct.gc.objspace", "rb_vm_struct.objspace"],
        &[],
    ),
    field(
        "ruby.objspace.gc_count",
        &["rb_objspace.profile.count"],
        &[],
    ),
    field(
        "ruby.ractor.running_ec",
        &["rb_ractor_struct.threads.running_ec"],
        &[],
    ),
    field("ruby.thread.self", &["rb_thread_struct.self"], &[]),
    field(
        "ruby.thread.ec",
        &["rb_thread_struct.ec"],
        &[(2_07, 32), (3_00, NOT_LISTED)],
    ),
    field(
        "ruby.ec.thread",
        &["rb_execution_context_struct.thread_ptr"],
        &[],
    ),
    field(
        "ruby.ec.vm_stack",
        &["rb_execution_context_struct.vm_stack"],
        &[(2_07, 0)],
    ),
    field(
        "ruby.ec.vm_stack_size",
        &["rb_execution_context_struct.vm_stack_size"],
        &[(2_07, 8)],
    ),
    field(
        "ruby.ec.cfp",
        &["rb_execution_context_struct.cfp"],
        &[(2_07, 16)],
    ),
    field(
        "ruby.frame.size",
        &["rb_control_frame_struct"],
        &[(2_07, 56), (3_01, 64), (3_03, 56)],
    ),
    field(
        "ruby.frame.pc",
        &["rb_control_frame_struct.pc"],
        &[(2_07, 0)],
    ),
    field(
        "ruby.frame.iseq",
        &["rb_control_frame_struct.iseq"],
        &[(2_07, 16)],
    ),
    field(
        "ruby.frame.ep",
        &["rb_control_frame_struct.ep"],
        &[(2_07, 32)],
    ),
    field(
        "ruby.method.definition",
        &["rb_callable_method_entry_struct.def"],
        &[(2_07, 16)],
    ),
    field(
        "ruby.method.original_id",
        &["rb_method_definition_struct.original_id"],
        &[(2_07, 32)],
    ),
    field("ruby.iseq.body", &["rb_iseq_struct.body"], &[(2_07, 16)]),
    field(
        "ruby.iseq.size",
        &["rb_iseq_constant_body.iseq_size"],
        &[(2_07, 4)],
    ),
    field(
        "ruby.iseq.encoded",
        &["rb_iseq_constant_body.iseq_encoded"],
        &[(2_07, 8)],
    ),
    field(
        "ruby.iseq.path",
        &["rb_iseq_constant_body.location.pathobj"],
        &[(2_07, 64)],
    ),
    field(
        "ruby.iseq.label",
        &["rb_iseq_constant_body.location.label"],
        &[(2_07, 80)],
    ),
    field(
        "ruby.iseq.line_entries",
        &["rb_iseq_constant_body.insns_info.body"],
        &[(2_07, 120), (3_02, 112)],
    ),
    field(
        "ruby.iseq.line_entry_count",
        &["rb_iseq_constant_body.insns_info.size"],
        &[(2_07, 136), (3_02, 128)],
    ),
    field(
        "ruby.iseq.line_index",
        &["rb_iseq_constant_body.insns_info.succ_index_table"],
        &[(2_07, 144), (3_02, 136)],
    ),
    field(
        "ruby.iseq.line_entry_size",
        &["iseq_insn_info_entry"],
        &[(2_07, 8), (3_01, 12)],
    ),
    field(
        "ruby.string.length",
        &["RString.len", "RString.as.heap.len"],
        &[(2_07, 16)],
    ),
    field(
        "ruby.string.pointer",
        &["RString.as.heap.ptr"],
        &[(2_07, 24)],
    ),
    field(
        "ruby.string.embedded",
        &["RString.as.embed.ary", "RString.as.ary"],
        &[(2_07, 16), (3_02, 24)],
    ),
    field("ruby.array.length", &["RArray.as.heap.len"], &[(2_07, 16)]),
    field("ruby.array.pointer", &["RArray.as.heap.ptr"], &[(2_07, 32)]),
];
