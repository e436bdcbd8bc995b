//! Brings up a VM's network interfaces. A root filesystem need have no tool for that.

use std::{
    io, mem,
    net::{Ipv4Addr, UdpSocket},
    os::fd::AsRawFd,
};

use anyhow::{Context, Result};
use libc::__c_anonymous_ifr_ifru as Setting;
use stackproof_guest::steps::{GATEWAY, GUEST_ADDRESS};

const INTERFACE: &str = "eth0";
const NETMASK: Ipv4Addr = Ipv4Addr::new(255, 255, 255, 0);

pub fn raise_loopback() -> Result<()> {
    raise("lo").context("cannot bring up the loopback interface")
}

/// Joins QEMU's user network, which only a guest that runs steps has.
pub fn join_user_network() -> Result<()> {
    let join = || {
        let ifru_addr = socket_address(GUEST_ADDRESS);
        set(INTERFACE, libc::SIOCSIFADDR, Setting { ifru_addr })?;
        let ifru_netmask = socket_address(NETMASK);
        set(INTERFACE, libc::SIOCSIFNETMASK, Setting { ifru_netmask })?;
        raise(INTERFACE)?;
        add_default_route()
    };
    join().context("cannot bring up the network")
}

fn raise(interface: &str) -> io::Result<()> {
    let ifru_flags = libc::IFF_UP as _;
    set(interface, libc::SIOCSIFFLAGS, Setting { ifru_flags })
}

#[expect(unsafe_code, reason = "no safe wrapper configures an interface")]
fn set(interface: &str, what: libc::Ioctl, setting: Setting) -> io::Result<()> {
    let mut request = libc::ifreq {
        ifr_name: [0; 16],
        ifr_ifru: setting,
    };
    for (to, byte) in request.ifr_name.iter_mut().zip(interface.bytes()) {
        *to = byte as _;
    }
    let socket = any_socket()?;
    // SAFETY: each request that sets something of an interface reads one `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), what, &raw const request) })
}

#[expect(unsafe_code, reason = "no safe wrapper adds a route")]
fn add_default_route() -> io::Result<()> {
    // SAFETY: the struct holds only numbers and a pointer that may be null.
    let mut route: libc::rtentry = unsafe { mem::zeroed() };
    route.rt_dst = socket_address(Ipv4Addr::UNSPECIFIED);
    route.rt_genmask = socket_address(Ipv4Addr::UNSPECIFIED);
    route.rt_gateway = socket_address(GATEWAY);
    route.rt_flags = libc::RTF_UP | libc::RTF_GATEWAY;
    let socket = any_socket()?;
    // SAFETY: this request reads one `rtentry`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCADDRT, &raw const route) })
}

/// The kernel takes these requests through any socket of the internet's family.
fn any_socket() -> io::Result<UdpSocket> {
    UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))
}

fn checked(result: libc::c_int) -> io::Result<()> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// The address follows the two bytes of a port.
fn socket_address(address: Ipv4Addr) -> libc::sockaddr {
    let mut sa_data = [0; 14];
    sa_data[2..6].copy_from_slice(&address.octets().map(|byte| byte as _));
    libc::sockaddr {
        sa_family: libc::AF_INET as _,
        sa_data,
    }
}
