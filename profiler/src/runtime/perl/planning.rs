//! Turns Perl's facts into its routes and its layout.

use super::layout::PerlLayout;
use crate::{
    Route,
    extract::{ExtractError, Routes, Values, table::Release},
};

const TRY_FLAG: u32 = 0x80;

/// The file addresses of an unthreaded build's variables.
#[derive(Clone, Copy)]
pub(super) struct Globals {
    pub cop: u64,
    pub default_glob: u64,
}

/// A thread is known by the address of its `*_`, which a program can take.
pub(super) fn routes(values: Values<'_>, globals: Option<Globals>) -> Result<Routes, ExtractError> {
    let field = |fact| Ok::<_, ExtractError>(Route::from_thread(&[values.offset(fact)?.into()]));
    Ok(match globals {
        Some(Globals { cop, default_glob }) => {
            Routes::plain(Route::from_global(default_glob), Route::from_global(cop))
        }
        None => Routes::plain(
            field("perl.interpreter.default_glob")?,
            field("perl.interpreter.cop")?,
        ),
    })
}

pub(super) fn layout(values: Values<'_>, release: Release) -> Result<PerlLayout, ExtractError> {
    let interpreter_stack = values.optional("perl.interpreter.stack");
    Ok(PerlLayout {
        is_threaded: interpreter_stack.is_some().into(),
        interpreter_stack: interpreter_stack.unwrap_or(0),
        try_flag: if release >= 5_34 { TRY_FLAG } else { 0 },
        hash_last_bucket: values.optional("perl.hash.last_bucket").unwrap_or(0),
        hash_extra: values.optional("perl.hash.extra").unwrap_or(0),
        stack_contexts: values.offset("perl.stack.contexts")?,
        stack_previous: values.offset("perl.stack.previous")?,
        stack_top: values.offset("perl.stack.top")?,
        context_size: values.offset("perl.context.size")?,
        context_cop: values.offset("perl.context.cop")?,
        context_sub: values.offset("perl.context.sub")?,
        context_depth: values.offset("perl.context.depth")?,
        cop_line: values.offset("perl.cop.line")?,
        cop_file: values.offset("perl.cop.file")?,
        value_contents: values.offset("perl.value.contents")?,
        sub_stash: values.offset("perl.sub.stash")?,
        sub_name: values.offset("perl.sub.name")?,
        sub_flags: values.offset("perl.sub.flags")?,
        sub_depth: values.offset("perl.sub.depth")?,
        glob_name: values.offset("perl.glob.name")?,
        glob_stash: values.offset("perl.glob.stash")?,
        glob_effective: values.offset("perl.glob.effective")?,
        hash_name_count: values.offset("perl.hash.name_count")?,
        key_length: values.offset("perl.key.length")?,
        key_bytes: values.offset("perl.key.bytes")?,
    })
}
