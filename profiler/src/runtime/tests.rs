//! Every walker and its naming of frames, over memory that is cyclic, torn or mere noise.

use std::cell::Cell;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::MAX_FRAMES;

/// This is far above what 1,024 frames need, and far below what would seem a hang.
const MAX_READS: usize = 1_000_000;

/// Memory whose words rotate by `drift` at each read, as if the process wrote between reads.
struct ChangingMemory {
    words: Vec<u64>,
    drift: usize,
    reads: Cell<usize>,
}

impl Memory for ChangingMemory {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        self.reads.set(self.reads.get() + 1);
        let start = usize::try_from(address)
            .ok()
            .filter(|&start| start < 1 << 20)?;
        for (at, byte) in (start..).zip(into) {
            *byte = self.words[(at / 8 + self.drift * self.reads.get()) % self.words.len()]
                .to_le_bytes()[at % 8];
        }
        Some(())
    }
}

fn layouts() -> Vec<Layout> {
    let cpython = |line_table, inline: serde_json::Value| {
        json!({ "cpython": {
            "walk": {
                "record_size": 72, "previous": 8, "code": 0, "position": 56,
                "position_is_int": u32::from(inline.is_null()), "owner": 70, "shim_owner": 3,
            },
            "code": {
                "name": 120, "filename": 112, "first_line": 68, "line_table": 136,
                "inline": inline,
            },
            "line_table": line_table,
            "size": 16, "bytes_data": 32, "str_length": 16, "str_state": 32, "str_kind_bit": 2,
            "str_ascii_data": 40, "str_compact_data": 56,
        }})
    };
    let ruby = |is_new: bool| {
        json!({ "ruby": {
            "walk": {
                "vm_stack": 0, "vm_stack_size": 8, "frame_size": 56, "pc": 0, "iseq": 16,
                "ep": 32, "definition": 16, "original_id": 32,
            },
            "iseq": {
                "body": 16, "size": 4, "encoded": 8, "path": 64, "label": 80, "line_entries": 112,
                "line_entry_count": 128, "line_entry_size": 12, "line_index": 136,
                "parent": is_new.then_some(160),
            },
            "objects": {
                "string_length": 16, "string_pointer": 24,
                "string_embedded": if is_new { 24 } else { 16 },
                "array_length": 16, "array_pointer": 32,
            },
            "names": 8, "last_operator_id": 169, "folds_rescue": is_new, "folds_internal": is_new,
        }})
    };
    let inline = json!({ "start": 208, "first_traceable": 184, "thread_copies": 200 });
    let all = [
        cpython("starts", json!(null)),
        cpython("ranges", json!(null)),
        cpython("locations", inline),
        ruby(false),
        ruby(true),
    ];
    all.map(|layout| serde_json::from_value(layout).unwrap())
        .into()
}

/// The layouts that hold nothing but numbers.
fn layouts_of_any_offsets(offsets: &[u32]) -> [Layout; 3] {
    fn of<T: bytemuck::Pod>(offsets: &[u32]) -> T {
        bytemuck::pod_read_unaligned(&bytemuck::cast_slice(offsets)[..size_of::<T>()])
    }
    [
        Layout::Php(of(offsets)),
        Layout::Perl(of(offsets)),
        Layout::Luajit(of(offsets)),
    ]
}

/// Most words are pointers into the memory itself, or flags that make a reader go on.
fn word() -> impl Strategy<Value = u64> {
    prop_oneof![
        6 => (0..512_u64).prop_map(|index| 8 * index),
        3 => prop::sample::select(vec![5, 7, 0x2005, 0x1_2007, 0x64, 0x28, 0x5555_0001]),
        1 => prop::sample::select(vec![u64::MAX, 1 << 63, (1 << 63) - 1, u64::from(u32::MAX)]),
        1 => any::<u64>(),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 1000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_memory_gives_a_bounded_stack(
        words in prop::collection::vec(word(), 1..200),
        drift in 0..3_usize,
        state in word(),
        cursor in word(),
        general in prop::array::uniform32(word()),
        offsets in prop::collection::vec((0..12_u32).prop_map(|index| 8 * index), 64),
    ) {
        let registers = Registers { general, instruction_pointer: general[0], ..Registers::default() };
        let start = Start { thread_state: state, innermost: cursor, registers, bias: 0 };
        for layout in layouts().into_iter().chain(layouts_of_any_offsets(&offsets)) {
            let memory = ChangingMemory { words: words.clone(), drift, reads: Cell::new(0) };
            layout.search(&memory, &registers, Search::RegisterOrCFrame);
            let walked = layout.walk(&memory, &start);
            let stack = layout.symbolizer(&memory, 0).stack(&walked, false);
            // One more frame may say that the walk broke off.
            prop_assert!(stack.frames.len() <= MAX_FRAMES + 1);
            prop_assert!(memory.reads.get() < MAX_READS, "{} reads", memory.reads.get());
        }
    }
}
