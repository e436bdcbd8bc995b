//! Turns PHP's facts into its routes and its layout.

use super::layout::PhpLayout;
use crate::{
    Route,
    extract::{ExtractError, Routes, Values},
};

/// A script cannot learn any address. So it is known by a number that it puts into the executor, as
/// its `precision`.
pub(super) fn routes(values: Values<'_>) -> Result<Routes, ExtractError> {
    let field = |fact| Ok::<_, ExtractError>(Route::from_thread(&[values.offset(fact)?.into()]));
    Ok(Routes::plain(
        field("php.executor.precision")?,
        field("php.executor.frame")?,
    ))
}

pub(super) fn layout(
    values: Values<'_>,
    frameless_functions: u64,
) -> Result<PhpLayout, ExtractError> {
    Ok(PhpLayout {
        frame_position: values.offset("php.frame.position")?,
        frame_function: values.offset("php.frame.function")?,
        frame_object: values.offset("php.frame.object")?,
        frame_previous: values.offset("php.frame.previous")?,
        generator_frame: values.offset("php.generator.frame")?,
        generator_delegate: values.offset("php.generator.delegate")?,
        function_name: values.offset("php.function.name")?,
        function_class: values.offset("php.function.class")?,
        function_length: values.offset("php.function.length")?,
        function_code: values.offset("php.function.code")?,
        function_file: values.offset("php.function.file")?,
        function_first_line: values.offset("php.function.first_line")?,
        instruction_size: values.offset("php.instruction.size")?,
        instruction_line: values.offset("php.instruction.line")?,
        instruction_opcode: values.optional("php.instruction.opcode").unwrap_or(0),
        instruction_extra: values.optional("php.instruction.extra").unwrap_or(0),
        frameless_functions: frameless_functions as u32,
        class_name: values.offset("php.class.name")?,
        string_length: values.offset("php.string.length")?,
        string_bytes: values.offset("php.string.bytes")?,
    })
}
