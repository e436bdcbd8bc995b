//! Perl's fields: what DWARF calls them, and the offsets that have held within each minor version.

#![allow(clippy::mistyped_literal_suffixes, reason = "5_32 is the release 5.32")]

use crate::extract::table::{Field, NOT_LISTED, field};

pub(super) const FIELDS: &[Field] = &[
    field("perl.interpreter.cop", &["interpreter.Icurcop"], &[]),
    field(
        "perl.interpreter.stack",
        &["interpreter.Icurstackinfo"],
        &[],
    ),
    field(
        "perl.interpreter.default_glob",
        &["interpreter.Idefgv"],
        &[],
    ),
    field("perl.stack.top", &["stackinfo.si_cxix"], &[]),
    field(
        "perl.stack.contexts",
        &["stackinfo.si_cxstack"],
        &[(5_32, 8)],
    ),
    field("perl.stack.previous", &["stackinfo.si_prev"], &[(5_32, 16)]),
    field("perl.context.size", &["context"], &[(5_32, 104)]),
    field(
        "perl.context.cop",
        &["context.cx_u.cx_blk.blku_oldcop"],
        &[(5_32, 16)],
    ),
    field(
        "perl.context.sub",
        &["context.cx_u.cx_blk.blk_u.blku_sub.cv"],
        &[(5_32, 72)],
    ),
    field(
        "perl.context.depth",
        &["context.cx_u.cx_blk.blk_u.blku_sub.olddepth"],
        &[(5_32, 80)],
    ),
    field("perl.cop.line", &["cop.cop_line"], &[(5_32, 36)]),
    field(
        "perl.cop.file",
        &["cop.cop_file", "cop.cop_filegv"],
        &[(5_32, 48)],
    ),
    field("perl.value.contents", &["sv.sv_u"], &[(5_32, 16)]),
    field("perl.sub.stash", &["xpvcv.xcv_stash"], &[(5_32, 32)]),
    field("perl.sub.name", &["xpvcv.xcv_gv_u"], &[(5_32, 56)]),
    field("perl.sub.flags", &["xpvcv.xcv_flags"], &[(5_32, 92)]),
    field("perl.sub.depth", &["xpvcv.xcv_depth"], &[(5_32, 96)]),
    field("perl.glob.name", &["xpvgv.xiv_u"], &[(5_32, 32)]),
    field("perl.glob.stash", &["xpvgv.xnv_u"], &[(5_32, 40)]),
    field("perl.glob.effective", &["gp.gp_egv"], &[(5_32, 56)]),
    field(
        "perl.hash.last_bucket",
        &["xpvhv.xhv_max"],
        &[(5_32, 24), (5_36, NOT_LISTED)],
    ),
    field(
        "perl.hash.extra",
        &["xpvhv_with_aux.xhv_aux"],
        &[(5_36, 32)],
    ),
    field(
        "perl.hash.name_count",
        &["xpvhv_aux.xhv_name_count"],
        &[(5_32, 28)],
    ),
    field("perl.key.length", &["hek.hek_len"], &[(5_32, 4)]),
    field("perl.key.bytes", &["hek.hek_key"], &[(5_32, 8)]),
];
