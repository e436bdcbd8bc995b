//! The variables under an `env` key, and the words under `flags`.

use std::collections::BTreeMap;

use super::refusal::Refusal;

pub fn check_env(env: &BTreeMap<String, String>) -> Result<(), Refusal> {
    for (name, value) in env {
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            let message =
                format!("{name:?} cannot be set; a name has no `=`, and nothing has a NUL");
            return Err(Refusal::of_key("env", message));
        }
    }
    Ok(())
}

pub fn check_flags(flags: &[String]) -> Result<(), Refusal> {
    match flags
        .iter()
        .find(|flag| flag.is_empty() || flag.contains('\0'))
    {
        Some(flag) => Err(Refusal::of_key(
            "flags",
            format!("{flag:?} cannot be a flag; give each word as an item, as in `[-X, perf]`"),
        )),
        None => Ok(()),
    }
}
