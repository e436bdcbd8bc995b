//! The kinds of value that the matrix and the adapters are written in.

mod by_arch;
mod env;
mod refusal;
mod schema;
mod word;

pub use by_arch::ByArch;
pub use env::{check_env, check_flags};
pub use refusal::Refusal;
pub use word::{Keyword, Name, unwrapped};
