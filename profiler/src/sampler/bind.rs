//! Turns a way into a route, with what the loader and the interpreter decided at run time.

use super::error::SamplerError;
use crate::{
    Memory, Route, Way,
    route::Search,
    way::{Access, Dtv, Tsd},
};

/// glibc keeps the values of keys in blocks of this many.
const KEYS_PER_BLOCK: i64 = 32;
/// In each of glibc's entries the value follows a sequence number.
const VALUE_IN_ENTRY: i64 = 8;
const EXECUTABLE_MODULE: u64 = 1;
const STATIC_DESCRIPTOR: &str = "tlsdesc-static";

impl Way {
    /// Whether this way also depends on where the kernel keeps the thread pointer.
    pub fn uses_thread_pointer(&self) -> bool {
        !matches!(
            self.access,
            Access::Global { .. }
                | Access::MainRactor { .. }
                | Access::Object { .. }
                | Access::Searched(_)
        )
    }

    /// Whether a way that was bound under this name has used one of its facts. Only the loader
    /// decides if a descriptor goes through the DTV.
    pub fn has_used(name: &str, fact: &str) -> bool {
        !name.ends_with(STATIC_DESCRIPTOR) || !fact.starts_with("libc.dtv.")
    }
}

/// The name under which the way is reported, and its route from the thread pointer.
pub(super) fn bind(
    way: &Way,
    memory: &impl Memory,
    bias: u64,
) -> Result<(&'static str, Route), SamplerError> {
    let fail = |way, why| SamplerError::Way { way, why };
    let global = |way, address: u64| {
        memory
            .word(address.wrapping_add(bias), 0)
            .ok_or(fail(way, "the interpreter's data is not mapped"))
    };
    // Gives an address that counts from `bias`, though it may lie in another file.
    let moved = |name, address: u64| match way.home {
        Some(home) => global(name, home.slot).map(|place| {
            let distance = place.wrapping_sub(bias).wrapping_sub(home.address);
            address.wrapping_add(distance)
        }),
        None => Ok(address),
    };
    let fixed =
        |distance: u64, offset: i64| Route::from_thread(&[offset.wrapping_add_unsigned(distance)]);
    let (name, route) = match way.access {
        Access::StaticTls { offset } => ("static-tls", fixed(0, offset)),
        Access::InitialExec { slot, offset } => {
            ("static-tls", fixed(global("static-tls", slot)?, offset))
        }
        Access::Descriptor { slot, offset, dtv } => {
            // The argument is a distance from the thread pointer, too small to be an
            // address, or else the address of a module id and an offset.
            let argument = global("tlsdesc", slot.wrapping_add(8))?;
            match memory.word(argument, 0).zip(memory.word(argument, 8)) {
                None => (STATIC_DESCRIPTOR, fixed(argument, offset)),
                Some((module, base)) => {
                    let dtv = dtv.ok_or(fail("tlsdesc-dynamic", "the libc's DTV is not known"))?;
                    (
                        "tlsdesc-dynamic",
                        through_dtv(dtv, module, offset.wrapping_add_unsigned(base)),
                    )
                }
            }
        }
        Access::Dtv {
            module_slot,
            offset,
            dtv,
        } => {
            let module = module_slot.map_or(Ok(EXECUTABLE_MODULE), |slot| global("dtv", slot))?;
            ("dtv", through_dtv(dtv, module, offset))
        }
        Access::PthreadKey { key, tsd } => {
            let key = memory.field::<4>(moved("pthread-key", key)?.wrapping_add(bias), 0);
            let key = key.ok_or(fail("pthread-key", "the interpreter's data is not mapped"))?;
            ("pthread-key", through_key(tsd, key.cast_signed()))
        }
        Access::Global { address } => ("global", Route::from_global(moved("global", address)?)),
        Access::MainRactor { address } => ("main-ractor", Route::from_global(address)),
        Access::Object { address } => {
            let address = moved("global", address)?.cast_signed();
            ("global", Route::from_module().plus(address))
        }
        Access::Searched(search) => {
            let name = match search {
                Search::Register => "register",
                Search::CFrame => "c-frame",
                Search::RegisterOrCFrame => "register-or-c-frame",
            };
            (name, Route::searched(search))
        }
    };
    let route = route.then(&way.then);
    Ok(match way.distance {
        Some(variable) => (name, route.plus(global(name, variable)?.cast_signed())),
        None => (name, route),
    })
}

fn through_key(tsd: Tsd, key: i64) -> Route {
    let thread = Route::from_thread(tsd.pointer.as_slice());
    let entry = |index: i64| tsd.stride.wrapping_mul(index);
    // musl has one array for all keys.
    if key < KEYS_PER_BLOCK || tsd.offset == 0 {
        return thread.then(&[tsd.offset.wrapping_add(entry(key))]);
    }
    // The first block lies in the thread's own record, and the pointers to all blocks follow it.
    let first_block = tsd.offset.wrapping_sub(VALUE_IN_ENTRY);
    let pointers = first_block.wrapping_add(entry(KEYS_PER_BLOCK));
    thread.then(&[
        pointers.wrapping_add(8 * (key / KEYS_PER_BLOCK)),
        VALUE_IN_ENTRY.wrapping_add(entry(key % KEYS_PER_BLOCK)),
    ])
}

fn through_dtv(dtv: Dtv, module: u64, offset: i64) -> Route {
    Route::from_thread(&[
        dtv.pointer,
        dtv.stride.wrapping_mul(module.cast_signed()),
        offset,
    ])
}
