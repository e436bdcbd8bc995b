//! A job that changes a root filesystem, in a VM that has a network for it.

use std::{collections::BTreeMap, net::Ipv4Addr};

use serde::{Deserialize, Serialize};

/// These three are the defaults of QEMU's user network. The gateway is also the host's loopback.
pub const GUEST_ADDRESS: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 15);
pub const GATEWAY: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 2);
pub const NAME_SERVER: Ipv4Addr = Ipv4Addr::new(10, 0, 2, 3);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepsJob {
    pub commands: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The authorities that the host trusts, as PEM.
    pub certificates: String,
}
