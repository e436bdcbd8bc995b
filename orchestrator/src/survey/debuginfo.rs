//! Gives a build that lacks DWARF the files that debuginfod has for it.

use stackproof_images::{Cache, Rootfs, debuginfod};
use stackproof_profiler::inspect::{holds_interpreter, missing_build_id};

use super::{build::loaded_files, root::GuestRoot, setup::Setup};

/// An interpreter has one debug file, which may have one supplement.
const MOST_FILES: usize = 2;

/// A build whose files cannot be read is left as it is, for its survey to say why.
pub fn with_fetched_dwarf(
    cache: &Cache,
    mut rootfs: Rootfs,
    setup: &Setup,
) -> stackproof_images::Result<Rootfs> {
    if debuginfod::servers().is_empty() {
        return Ok(rootfs);
    }
    let files = loaded_files(&rootfs, setup).unwrap_or_default();
    let Some(module) = files.iter().find(|file| holds_interpreter(&file.bytes)) else {
        return Ok(rootfs);
    };
    let missing_in = |rootfs: &Rootfs| missing_build_id(module, &GuestRoot(rootfs));
    for _ in 0..MOST_FILES {
        let Some(id) = missing_in(&rootfs) else {
            break;
        };
        let mut fuller = rootfs.clone();
        if !debuginfod::add(cache, &mut fuller, &id)? {
            break;
        }
        if missing_in(&fuller).as_ref() == Some(&id) {
            debuginfod::discard(cache, &id)?;
            break;
        }
        rootfs = fuller;
    }
    Ok(rootfs)
}
