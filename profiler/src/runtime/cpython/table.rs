//! CPython's fields: what DWARF and `_Py_DebugOffsets` call them, and their offsets before 3.13.

use crate::extract::table::{Field, NOT_LISTED, field};

pub(super) const FIELDS: &[Field] = &[
    field(
        "cpython.auto_tls_key",
        &[
            "pyruntimestate.autoTSSkey._key",
            "pyruntimestate.gilstate.autoTSSkey._key",
        ],
        &[],
    ),
    field(
        "cpython.runtime.gc_collecting",
        &["pyruntimestate.gc.collecting"],
        &[],
    ),
    field(
        "cpython.interpreter.gc_collecting",
        &["_is.gc.collecting"],
        &[],
    ),
    field(
        "cpython.interpreter.imports_modules",
        &["_is.imports.modules"],
        &[],
    ),
    field("cpython.thread_state.interpreter", &["_ts.interp"], &[]),
    field(
        "cpython.thread_state.cframe",
        &["_ts.cframe"],
        &[(3_11, 56), (3_13, NOT_LISTED)],
    ),
    field(
        "cpython.thread_state.current_frame",
        &["_PyCFrame.current_frame", "_ts.current_frame", "_ts.frame"],
        &[(3_08, 24), (3_11, 8), (3_12, 0)],
    ),
    field(
        "cpython.frame.previous",
        &["_PyInterpreterFrame.previous", "_frame.f_back"],
        &[(3_08, 24), (3_11, 48), (3_12, 8)],
    ),
    field(
        "cpython.frame.code",
        &[
            "_PyInterpreterFrame.f_executable",
            "_PyInterpreterFrame.f_code",
            "_frame.f_code",
        ],
        &[(3_08, 32), (3_12, 0)],
    ),
    field(
        "cpython.frame.instruction",
        &[
            "_PyInterpreterFrame.instr_ptr",
            "_PyInterpreterFrame.prev_instr",
            "_frame.f_lasti",
        ],
        &[(3_08, 104), (3_10, 96), (3_11, 56)],
    ),
    field(
        "cpython.frame.is_entry",
        &["_PyInterpreterFrame.is_entry"],
        &[(3_11, 68), (3_12, NOT_LISTED)],
    ),
    field(
        "cpython.frame.owner",
        &["_PyInterpreterFrame.owner"],
        &[(3_12, 70)],
    ),
    field(
        "cpython.code.name",
        &["PyCodeObject.co_name"],
        &[(3_08, 112), (3_11, 120)],
    ),
    field(
        "cpython.code.filename",
        &["PyCodeObject.co_filename"],
        &[(3_08, 104), (3_11, 112)],
    ),
    field(
        "cpython.code.first_line",
        &["PyCodeObject.co_firstlineno"],
        &[(3_08, 40), (3_11, 72), (3_12, 68)],
    ),
    field(
        "cpython.code.line_table",
        &["PyCodeObject.co_linetable", "PyCodeObject.co_lnotab"],
        &[(3_08, 120), (3_11, 136)],
    ),
    field(
        "cpython.code.bytecode",
        &["PyCodeObject.co_code_adaptive"],
        &[(3_11, 184), (3_12, 192)],
    ),
    field(
        "cpython.code.first_traceable",
        &["PyCodeObject._co_firsttraceable"],
        &[(3_11, 168), (3_12, 176)],
    ),
    field("cpython.code.thread_copies", &["PyCodeObject.co_tlbc"], &[]),
    field(
        "cpython.object.size",
        &["PyVarObject.ob_size"],
        &[(3_08, 16)],
    ),
    field(
        "cpython.bytes.data",
        &["PyBytesObject.ob_sval"],
        &[(3_08, 32)],
    ),
    field(
        "cpython.str.length",
        &["PyASCIIObject.length"],
        &[(3_08, 16)],
    ),
    field("cpython.str.state", &["PyASCIIObject.state"], &[(3_08, 32)]),
    field("cpython.str.kind_bit", &[], &[(3_08, 2)]),
    field(
        "cpython.str.ascii_data",
        &["PyASCIIObject"],
        &[(3_08, 48), (3_12, 40)],
    ),
    field(
        "cpython.str.compact_data",
        &["PyCompactUnicodeObject"],
        &[(3_08, 72), (3_12, 56)],
    ),
];

/// Where a build has `_Py_DebugOffsets`, these replace the offsets above.
pub(super) const DEBUG_OFFSETS: &[(&str, &str)] = &[
    (
        "cpython.interpreter.gc_collecting",
        "interpreter_state.gc + gc.collecting",
    ),
    (
        "cpython.interpreter.imports_modules",
        "interpreter_state.imports_modules",
    ),
    ("cpython.thread_state.interpreter", "thread_state.interp"),
    (
        "cpython.thread_state.current_frame",
        "thread_state.current_frame",
    ),
    ("cpython.frame.previous", "interpreter_frame.previous"),
    ("cpython.frame.code", "interpreter_frame.executable"),
    ("cpython.frame.instruction", "interpreter_frame.instr_ptr"),
    ("cpython.frame.owner", "interpreter_frame.owner"),
    ("cpython.code.name", "code_object.name"),
    ("cpython.code.filename", "code_object.filename"),
    ("cpython.code.first_line", "code_object.firstlineno"),
    ("cpython.code.line_table", "code_object.linetable"),
    ("cpython.code.bytecode", "code_object.co_code_adaptive"),
    ("cpython.object.size", "bytes_object.ob_size"),
    ("cpython.bytes.data", "bytes_object.ob_sval"),
    ("cpython.str.length", "unicode_object.length"),
    ("cpython.str.state", "unicode_object.state"),
    ("cpython.str.ascii_data", "unicode_object.asciiobject_size"),
];
