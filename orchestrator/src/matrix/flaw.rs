//! A mistake in the matrix, with the keys that lead to its line.

use crate::{values::Refusal, yaml::Step};

pub(super) struct Flaw {
    pub place: Vec<Step>,
    pub message: String,
}

impl Flaw {
    pub fn at(keys: &[&str], message: impl AsRef<str>) -> Self {
        Self {
            place: keys.iter().map(Step::key).collect(),
            message: format!("{}: {}", keys.join("."), message.as_ref()),
        }
    }

    /// `entry` are the keys that lead to the entry which is refused.
    pub fn of_refusal(entry: &[&str], Refusal { key, message }: Refusal) -> Self {
        Self::at(&[entry, key.as_slice()].concat(), message)
    }

    pub fn at_item(mut self, index: usize) -> Self {
        self.place.push(Step::Item(index));
        self
    }
}
