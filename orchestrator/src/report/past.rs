//! What a report says of earlier runs.

use super::{baseline::CellChange, history::History};

#[derive(Debug, Default)]
pub struct Past {
    /// The changes since a baseline, if one was given.
    pub changes: Option<Vec<CellChange>>,
    pub history: Option<History>,
}
