//! PHP's fields: what DWARF calls them, and the offsets that have held within each minor version.

use crate::extract::table::{Field, field};

pub(super) const FIELDS: &[Field] = &[
    field(
        "php.executor.frame",
        &["_zend_executor_globals.current_execute_data"],
        &[],
    ),
    field(
        "php.executor.precision",
        &["_zend_executor_globals.precision"],
        &[(7_04, 504), (8_00, 512), (8_04, 528), (8_05, 552)],
    ),
    field(
        "php.frame.position",
        &["_zend_execute_data.opline"],
        &[(7_04, 0)],
    ),
    field(
        "php.frame.function",
        &["_zend_execute_data.func"],
        &[(7_04, 24)],
    ),
    field(
        "php.frame.object",
        &["_zend_execute_data.This"],
        &[(7_04, 32)],
    ),
    field(
        "php.frame.previous",
        &["_zend_execute_data.prev_execute_data"],
        &[(7_04, 48)],
    ),
    field(
        "php.generator.frame",
        &["_zend_generator.execute_data"],
        &[(7_04, 64), (8_00, 56)],
    ),
    field(
        "php.generator.delegate",
        &["_zend_generator.node.parent"],
        &[(7_04, 160), (8_00, 152)],
    ),
    field(
        "php.function.name",
        &["_zend_op_array.function_name"],
        &[(7_04, 8)],
    ),
    field(
        "php.function.class",
        &["_zend_op_array.scope"],
        &[(7_04, 16)],
    ),
    field(
        "php.function.length",
        &["_zend_op_array.last"],
        &[(7_04, 60), (8_00, 68), (8_02, 80), (8_03, 76), (8_04, 96)],
    ),
    field(
        "php.function.code",
        &["_zend_op_array.opcodes"],
        &[(7_04, 64), (8_00, 72), (8_02, 88), (8_03, 80), (8_04, 104)],
    ),
    field(
        "php.function.file",
        &["_zend_op_array.filename"],
        &[
            (7_04, 136),
            (8_00, 144),
            (8_02, 152),
            (8_03, 144),
            (8_04, 168),
        ],
    ),
    field(
        "php.function.first_line",
        &["_zend_op_array.line_start"],
        &[
            (7_04, 144),
            (8_00, 152),
            (8_02, 160),
            (8_03, 152),
            (8_04, 176),
        ],
    ),
    field("php.instruction.size", &["_zend_op"], &[(7_04, 32)]),
    field("php.instruction.line", &["_zend_op.lineno"], &[(7_04, 24)]),
    field(
        "php.instruction.opcode",
        &["_zend_op.opcode"],
        &[(8_04, 28)],
    ),
    field(
        "php.instruction.extra",
        &["_zend_op.extended_value"],
        &[(8_04, 20)],
    ),
    field("php.class.name", &["_zend_class_entry.name"], &[(7_04, 8)]),
    field("php.string.length", &["_zend_string.len"], &[(7_04, 16)]),
    field("php.string.bytes", &["_zend_string.val"], &[(7_04, 24)]),
];
