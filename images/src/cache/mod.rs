//! Folders that are built once, appear whole, and are shared between threads and processes.
//!
//! An entry is `KIND/KEY`. It is built in `KIND/.KEY.partial` by whoever holds `KIND/.KEY.lock`,
//! whose modification time is that of the entry's last use.

mod entries;
mod error;
mod names;
mod pins;
mod prune;
mod resolution;
mod seal;
mod slot;

pub use self::entries::Cache;
pub use self::error::CacheError;
pub(crate) use self::error::unpack_message;
pub use self::pins::{Journal, Pins, Policy, changes};
pub(crate) use self::resolution::FetchError;
pub(crate) use self::slot::{Slot, remove_folder};
