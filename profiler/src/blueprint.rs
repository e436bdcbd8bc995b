//! How to get from a thread to its frames, in any process that runs one build.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{lock::Lock, route::Route, runtime::Layout, way::Way};

/// All that the sampler needs to know of one build. Addresses are the file's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blueprint {
    /// Every way to the thread state, the preferred one first.
    pub ways: Vec<Way>,
    /// The route from the thread state to the value that the interpreter's own accessor returns.
    pub(crate) identity: Route,
    /// Routes to further values that the interpreter can report, each with the fact that it tests.
    pub(crate) probes: Vec<(String, Route)>,
    /// The route from the thread state to the innermost frame.
    pub(crate) innermost: Route,
    /// The route to a word in which `gc_mask` is set while the garbage collector runs.
    pub(crate) gc: Route,
    pub(crate) gc_mask: u64,
    /// With no lock, as in a blueprint that an earlier release stored, every thread is marked.
    #[serde(default)]
    pub(crate) lock: Option<Lock>,
    pub(crate) layout: Layout,
    /// The address of the file's first byte, were it loaded where it was linked.
    pub(crate) link_base: u64,
    /// The file addresses of all the parts of the eval loop.
    pub(crate) eval_loop: Vec<Range<u64>>,
    /// Those of them that are the handlers of a tail-calling interpreter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) handlers: Vec<Range<u64>>,
}

impl Blueprint {
    /// Makes one offset wrong, so that a test can show that a wrong blueprint is caught.
    #[doc(hidden)]
    #[must_use]
    pub fn skewed(mut self) -> Self {
        self.layout.skew();
        self
    }

    /// Whether the two tell in the same way that the garbage collector runs.
    pub fn marks_gc_like(&self, other: &Self) -> bool {
        self.gc == other.gc && self.gc_mask == other.gc_mask
    }

    /// The facts that [`Target::probes`](crate::sampler::Target::probes) tests.
    pub fn probed_facts(&self) -> impl Iterator<Item = &str> {
        self.probes.iter().map(|(fact, _)| fact.as_str())
    }
}
