//! Checks that what ran is what was asked for.

use stackproof_guest::GuestIdentity;
use stackproof_profiler::Arch;

use super::check::{Check, CheckName};

/// What the host knows of a guest without asking it.
#[derive(Clone, Debug)]
pub struct ExpectedGuest {
    pub arch: Arch,
    /// This is `None` where the backend does not choose the kernel.
    pub kernel_release: Option<String>,
    /// The text of the root filesystem's `/etc/os-release`, or else `/usr/lib/os-release`.
    pub os_release: Option<String>,
    pub module_hash: u64,
}

pub fn judge_identity(expected: &ExpectedGuest, guest: &GuestIdentity) -> Check {
    let GuestIdentity {
        machine,
        kernel_release,
        os_release,
        module_hash,
        ..
    } = guest;
    let hash = |hash: Option<u64>| hash.map_or("unreadable".into(), |hash| format!("{hash:016x}"));
    let system = |text: Option<&String>| text.map_or("absent".into(), |text| format!("{text:?}"));
    let asked_kernel = expected.kernel_release.as_ref().unwrap_or(kernel_release);
    let comparisons = [
        (
            "the architecture",
            expected.arch.to_string(),
            machine.clone(),
        ),
        ("the kernel", asked_kernel.clone(), kernel_release.clone()),
        (
            "os-release",
            system(expected.os_release.as_ref()),
            system(os_release.as_ref()),
        ),
        (
            "the interpreter's hash",
            hash(Some(expected.module_hash)),
            hash(*module_hash),
        ),
    ];
    let outcome = match comparisons
        .into_iter()
        .find(|(_, asked, seen)| asked != seen)
    {
        Some((what, asked, seen)) => Err(format!("{what} is {seen}, expected {asked}")),
        None => Ok(format!(
            "Linux {kernel_release} on {machine}, with the interpreter that was inspected"
        )),
    };
    Check::new(CheckName::GuestIdentity, outcome)
}
