//! The system calls of ptrace.

#![expect(
    unsafe_code,
    reason = "no safe wrapper of ptrace reads the thread pointer on both architectures"
)]

use std::{io, ptr};

use crate::Arch;

const NT_PRSTATUS: usize = 1;
const NT_ARM_TLS: usize = 0x401;

/// Makes one of the requests that take a number, and not an address.
pub(super) fn request(tid: u32, request: libc::c_uint, number: libc::c_int) -> io::Result<()> {
    let (tid, number) = (tid.cast_signed(), libc::c_long::from(number));
    // SAFETY: such a request touches none of our memory.
    check(unsafe { libc::ptrace(request, tid, ptr::null_mut::<u8>(), number) })
}

/// Waits for this thread, or for any with `None`. Gives the thread and its status, or 0 for the
/// thread if `flags` say not to wait.
pub(super) fn wait(tid: Option<u32>, flags: libc::c_int) -> io::Result<(u32, libc::c_int)> {
    let wanted = tid.map_or(-1, u32::cast_signed);
    let mut status = 0;
    loop {
        // SAFETY: `status` is a live int.
        let found = unsafe { libc::waitpid(wanted, &raw mut status, libc::__WALL | flags) };
        match check(found.into()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result.map(|()| (found.cast_unsigned(), status)),
        }
    }
}

/// Gives the instruction pointer, and the first words of `struct pt_regs`.
pub(super) fn general_registers(tid: u32) -> io::Result<(u64, [u64; 32])> {
    let [general @ .., after_them, _] = registers(tid, NT_PRSTATUS)?;
    Ok(match Arch::HOST {
        Arch::X86_64 => (general[16], general),
        Arch::Aarch64 => (after_them, general),
    })
}

pub(super) fn thread_pointer(tid: u32) -> io::Result<u64> {
    Ok(match Arch::HOST {
        Arch::X86_64 => registers(tid, NT_PRSTATUS)?[21],
        Arch::Aarch64 => registers(tid, NT_ARM_TLS)?[0],
    })
}

fn registers(tid: u32, set: usize) -> io::Result<[u64; 34]> {
    let mut words = [0_u64; 34];
    let mut buffer = libc::iovec {
        iov_base: words.as_mut_ptr().cast(),
        iov_len: size_of_val(&words),
    };
    let tid = tid.cast_signed();
    // SAFETY: the kernel writes at most `iov_len` bytes, and `words` has that many.
    check(unsafe { libc::ptrace(libc::PTRACE_GETREGSET, tid, set, &raw mut buffer) })?;
    Ok(words)
}

fn check(result: libc::c_long) -> io::Result<()> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
