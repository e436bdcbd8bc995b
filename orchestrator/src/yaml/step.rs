//! A path into a document.

/// One step from a map or a list to a value in it.
#[derive(Clone, Debug)]
pub enum Step {
    Key(String),
    Item(usize),
}

impl Step {
    pub fn key(key: impl ToString) -> Self {
        Self::Key(key.to_string())
    }
}
