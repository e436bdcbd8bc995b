//! What a person sees on the terminal or in a CI log.

mod columns;
mod explain;
mod grid;
mod progress;
mod terminal;

pub use columns::side_by_side;
pub use explain::{changes, explain};
pub use grid::closing;
pub use progress::{Phase, Progress};

pub use terminal::{say, warn};

pub use crate::text::{count, printable};
