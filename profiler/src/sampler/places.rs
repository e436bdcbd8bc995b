//! Tells from a process's mappings what kind of code an address is in.

use std::sync::{Mutex, PoisonError};

use crate::{
    maps::{Mapping, mappings},
    place::Place,
};

#[derive(Debug)]
pub(super) struct Places {
    pid: u32,
    known: Mutex<Vec<Mapping>>,
}

impl Places {
    pub fn new(pid: u32, mappings: Vec<Mapping>) -> Self {
        let known = Mutex::new(mappings);
        Self { pid, known }
    }

    /// A JIT maps its code while it is being sampled, so an unknown address has the mappings read
    /// again.
    pub fn of(&self, address: u64) -> Place {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let holds_it = |mapping: &Mapping| mapping.range.contains(&address);
        if !known.iter().any(holds_it) {
            let now = mappings(self.pid).unwrap_or_default();
            known.extend(now.into_iter().find(holds_it));
        }
        match known.iter().rfind(|mapping| holds_it(mapping)) {
            Some(mapping) if mapping.path.as_os_str() == "[vdso]" => Place::Vdso,
            Some(mapping) if mapping.is_anonymous() => Place::Jit,
            _ => Place::Native,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_that_is_mapped_later_is_found() {
        let pid = std::process::id();
        let places = Places::new(pid, mappings(pid).unwrap());
        // So large a block gets a mapping of its own.
        let later = vec![0_u8; 256 << 20];
        assert_eq!(places.of(later.as_ptr() as u64), Place::Jit);
        assert_eq!(places.of(0), Place::Native);
    }
}
