//! A mistake in one entry of the matrix.

/// Why an entry of the matrix cannot be used.
#[derive(Debug)]
pub struct Refusal {
    /// The entry's key that is wrong, or none if it is the entry as a whole.
    pub key: Option<&'static str>,
    pub message: String,
}

impl Refusal {
    pub fn of_key(key: &'static str, message: impl Into<String>) -> Self {
        Self {
            key: Some(key),
            message: message.into(),
        }
    }

    pub fn of_entry(message: impl Into<String>) -> Self {
        Self {
            key: None,
            message: message.into(),
        }
    }
}
