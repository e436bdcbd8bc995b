//! The ways from a thread to its thread state, at the addresses of the interpreter's file.

use serde::{Deserialize, Serialize};

use crate::route::Search;

/// One way from a thread to its thread state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Way {
    /// The facts that are right if this way arrives.
    pub facts: Vec<String>,
    /// The start of the way's name, where a build has two variables that are reached alike.
    pub prefix: String,
    #[serde(rename = "entry")]
    pub(crate) access: Access,
    /// The offsets of the pointer fields to follow from the variable's value.
    pub(crate) then: Vec<i64>,
    /// The exported object that holds the pthread key or the global, if the loader may move it.
    #[serde(default)]
    pub(crate) home: Option<Movable>,
    /// The address of a variable that says how far into the object at the way's end the thread
    /// state lies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) distance: Option<u64>,
}

/// An object that a library exports. If the executable refers to it too, the loader moves it there
/// by a copy relocation, and the library's own stays unused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Movable {
    /// Where the object lies in the library's file.
    pub address: u64,
    /// The GOT slot in which the library finds the object's true address.
    pub slot: u64,
}

/// How the variable that a way starts from is read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Access {
    /// A thread-local at a distance from the thread pointer that the linker fixed.
    StaticTls { offset: i64 },
    /// A thread-local at a distance that the loader writes to a GOT slot.
    InitialExec { slot: u64, offset: i64 },
    /// A TLS descriptor, which the loader resolves as static or dynamic.
    Descriptor {
        slot: u64,
        offset: i64,
        dtv: Option<Dtv>,
    },
    /// A thread-local in a module's block. The executable is module 1 and has no slot.
    Dtv {
        module_slot: Option<u64>,
        offset: i64,
        dtv: Dtv,
    },
    /// The thread's value of the pthread key that is stored at the address `key`.
    PthreadKey { key: u64, tsd: Tsd },
    /// A global that points to the state of whichever thread runs.
    Global { address: u64 },
    /// A global that points to a group of threads, of which one runs at a time.
    MainRactor { address: u64 },
    /// A global that is itself the thread state.
    Object { address: u64 },
    /// No variable has the thread state, so the reader searches the thread for it.
    Searched(Search),
}

/// Where a libc keeps a thread's table of TLS blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Dtv {
    pub pointer: i64,
    pub stride: i64,
}

/// Where a libc keeps a thread's values of pthread keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tsd {
    /// The offset from the thread pointer of the pointer to the values. There is none where the
    /// values themselves lie at a fixed distance.
    pub pointer: Option<i64>,
    pub offset: i64,
    pub stride: i64,
}
