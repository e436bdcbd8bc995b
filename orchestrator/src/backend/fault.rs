//! Faults that tests provoke, to show that a cell can fail.

use std::env;

const VARIABLE: &str = "STACKPROOF_FAULT";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InjectedFault {
    /// The job's `hertz` is 0, so the sampler's clock never fires.
    SilentSampler,
    /// The guest boots, but its agent's port leads nowhere.
    MuteGuest,
    /// The job's blueprint has one wrong offset, and its patches have wrong relocations.
    WrongOffset,
    /// The sampler looks for the thread pointer one word too far into the kernel's record of a task.
    WrongKernelOffset,
    /// The sampler is loaded without its licence, so that the kernel's verifier refuses it.
    RefusedProgram,
    /// The sampler is loaded without privileges, so that the kernel does not permit it.
    NoPermission,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{VARIABLE} is `{0}`, expected `silent-sampler`, `mute-guest`, `no-permission`, \
     `wrong-offset`, `wrong-kernel-offset` or `refused-program`"
)]
pub struct UnknownFault(String);

impl InjectedFault {
    pub fn from_env() -> Result<Option<Self>, UnknownFault> {
        match env::var_os(VARIABLE)
            .unwrap_or_default()
            .to_string_lossy()
            .as_ref()
        {
            "" => Ok(None),
            "silent-sampler" => Ok(Some(Self::SilentSampler)),
            "mute-guest" => Ok(Some(Self::MuteGuest)),
            "wrong-offset" => Ok(Some(Self::WrongOffset)),
            "wrong-kernel-offset" => Ok(Some(Self::WrongKernelOffset)),
            "no-permission" => Ok(Some(Self::NoPermission)),
            "refused-program" => Ok(Some(Self::RefusedProgram)),
            other => Err(UnknownFault(other.into())),
        }
    }
}
