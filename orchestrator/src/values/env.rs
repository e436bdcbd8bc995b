//! The variables under an `env` key.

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
