//! Turns a way into a route, with what the loader and the interpreter decided at run time.

use super::error::SamplerError;
use crate::{
    Memory, Route, Way,
    way::{Access, Dtv},
};

/// glibc keeps the values of later keys in a second level of blocks.
const FIRST_LEVEL_KEYS: u64 = 32;
const EXECUTABLE_MODULE: u64 = 1;
const STATIC_DESCRIPTOR: &str = "tlsdesc-static";

impl Way {
    /// Whether this way also depends on where the kernel keeps the thread pointer.
    pub fn uses_thread_pointer(&self) -> bool {
        !matches!(
            self.access,
            Access::Global { .. } | Access::MainRactor { .. }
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
            let key = global("pthread-key", key)? & u64::from(u32::MAX);
            let is_flat = tsd.offset == 0;
            if key >= FIRST_LEVEL_KEYS && !is_flat {
                return Err(fail("pthread-key", "the key is not among glibc's first 32"));
            }
            let value = tsd
                .offset
                .wrapping_add(tsd.stride.wrapping_mul(key.cast_signed()));
            (
                "pthread-key",
                Route::from_thread(tsd.pointer.as_slice()).then(&[value]),
            )
        }
        Access::Global { address } => ("global", Route::from_global(address)),
        Access::MainRactor { address } => ("main-ractor", Route::from_global(address)),
    };
    Ok((name, route.then(&way.then)))
}

fn through_dtv(dtv: Dtv, module: u64, offset: i64) -> Route {
    Route::from_thread(&[
        dtv.pointer,
        dtv.stride.wrapping_mul(module.cast_signed()),
        offset,
    ])
}
