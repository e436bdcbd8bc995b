//! Finds the coroutine that a thread runs. `bpf/luajit.h` takes the same steps in the kernel.

use super::layout::{C_FRAME_FLAGS, LuajitLayout};
use crate::{Memory, registers::Registers, route::Search};

/// The C frame is looked for in this many words of the stack. A function of LuaJIT's own library
/// may have a buffer of half that size.
const SEARCHED_WORDS: u32 = 2048;

pub(super) fn coroutine(
    at: &LuajitLayout,
    memory: &impl Memory,
    thread: &Registers,
    search: Search,
) -> Option<u64> {
    match search {
        Search::Register => by_register(at, memory, thread),
        Search::CFrame => by_c_frame(at, memory, thread),
        Search::RegisterOrCFrame => {
            by_register(at, memory, thread).or_else(|| by_c_frame(at, memory, thread))
        }
    }
}

/// A coroutine with no C frame is not running, whatever the register has kept.
fn by_register(at: &LuajitLayout, memory: &impl Memory, thread: &Registers) -> Option<u64> {
    let register = thread.at(at.machine.global_register);
    let global = register.wrapping_sub(at.global_in_register.into());
    let state = memory.word(global, at.global_running)?;
    let points_back = memory.word(state, at.state_global)? == global;
    (points_back && memory.word(state, at.state_c_frame)? != 0).then_some(state)
}

fn by_c_frame(at: &LuajitLayout, memory: &impl Memory, thread: &Registers) -> Option<u64> {
    let top = thread.at(at.machine.stack_register);
    for offset in (0..SEARCHED_WORDS).map(|index| 8 * index) {
        let c_frame = top.wrapping_add(offset.into());
        let state = memory.word(c_frame, at.machine.c_frame_state)?;
        let points_back = |pointer| pointer & !C_FRAME_FLAGS == c_frame;
        if memory
            .word(state, at.state_c_frame)
            .is_some_and(points_back)
        {
            return Some(state);
        }
    }
    None
}
