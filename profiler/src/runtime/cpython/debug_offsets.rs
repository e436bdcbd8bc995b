//! Reads `_Py_DebugOffsets`, in which CPython states its own offsets from 3.13.

use crate::{elf::Binary, extract::table::Release};

const COOKIE: &[u8] = b"xdebugpy";

/// The struct's words after the cookie, in order. A field `name@14` came in 3.14.
const GROUPS: &[(&str, &str)] = &[
    ("build", "version free_threaded"),
    ("runtime_state", "size finalizing interpreters_head"),
    (
        "interpreter_state",
        "size id next threads_head threads_main@14 gc imports_modules sysdict builtins ceval_gil \
         gil_runtime_state gil_runtime_state_enabled gil_runtime_state_locked \
         gil_runtime_state_holder code_object_generation@14 tlbc_generation@14",
    ),
    (
        "thread_state",
        "size prev next interp current_frame base_frame@15 last_profiled_frame@15 \
         last_profiled_frame_seq@15 thread_id native_thread_id datastack_chunk status \
         holds_gil@15 gil_requested@15 current_exception@15 exc_state@15",
    ),
    ("err_stackitem", "exc_value@15"),
    (
        "interpreter_frame",
        "size previous executable instr_ptr localsplus owner stackpointer@14 tlbc_index@14",
    ),
    (
        "code_object",
        "size filename name qualname linetable firstlineno argcount localsplusnames \
         localspluskinds co_code_adaptive co_tlbc@14",
    ),
    ("pyobject", "size ob_type"),
    (
        "type_object",
        "size tp_name tp_repr tp_flags tp_basicsize@15 tp_dictoffset@15",
    ),
    ("heap_type_object", "size@15 ht_cached_keys@15"),
    ("tuple_object", "size ob_item ob_size"),
    ("list_object", "size ob_item ob_size"),
    ("set_object", "size@14 used@14 table@14 mask@14"),
    ("dict_object", "size ma_keys ma_values"),
    ("float_object", "size ob_fval"),
    ("long_object", "size lv_tag ob_digit"),
    ("bytes_object", "size ob_size ob_sval"),
    (
        "unicode_object",
        "size state length asciiobject_size compactunicodeobject_size@15",
    ),
    (
        "gc",
        "size collecting frame@15 generation_stats_size@15 generation_stats@15",
    ),
    (
        "gen_object",
        "size@14 gi_name@14 gi_iframe@14 gi_frame_state@14",
    ),
    ("llist_node", "next@14 prev@14"),
    (
        "debugger_support",
        "eval_breaker@14 remote_debugger_support@14 remote_debugging_enabled@14 \
         debugger_pending_call@14 debugger_script_path@14 debugger_script_path_size@14",
    ),
];

/// Every `GROUP.FIELD` that some release has.
pub(super) fn names() -> Vec<String> {
    let mut names = Vec::new();
    for (group, fields) in GROUPS {
        for field in fields.split(' ') {
            let field = field.split_once('@').map_or(field, |(field, _)| field);
            names.push(format!("{group}.{field}"));
        }
    }
    names
}

pub(super) struct DebugOffsets<'a> {
    words: &'a [[u8; 8]],
    minor: Release,
}

impl<'a> DebugOffsets<'a> {
    /// Finds the struct, which is the first member of `_PyRuntime`.
    pub fn of(binary: &Binary<'a>) -> Option<Self> {
        let words = binary
            .bytes(binary.export("_PyRuntime")?.start)?
            .strip_prefix(COOKIE)?
            .as_chunks()
            .0;
        Some(Self {
            words,
            minor: words.first()?[2].into(),
        })
    }

    /// `name` is `GROUP.FIELD`, or a sum of such names.
    pub fn get(&self, name: &str) -> Option<i64> {
        name.split(" + ").try_fold(0, |sum: i64, name| {
            sum.checked_add(self.word(name.split_once('.')?)?)
        })
    }

    fn word(&self, wanted: (&str, &str)) -> Option<i64> {
        let fields = GROUPS
            .iter()
            .flat_map(|(group, fields)| fields.split(' ').map(move |field| (*group, field)));
        let mut present = fields.filter_map(|(group, field)| match field.split_once('@') {
            Some((field, since)) => (self.minor >= since.parse().ok()?).then_some((group, field)),
            None => Some((group, field)),
        });
        self.words
            .get(present.position(|field| field == wanted)?)
            .copied()
            .map(i64::from_le_bytes)
    }
}
