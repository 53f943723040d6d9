//! A host and a port, kept as written.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

pub(crate) const ALL_INTERFACES: &str = "0.0.0.0";
const MAX_HOST_BYTES: usize = 255;

/// An unresolved address. Names may appear late or move, so whoever dials or listens resolves them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    /// A name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    /// Whether the host means "every interface", which is good for listening but not for dialling.
    pub fn is_wildcard(&self) -> bool {
        self.ip().is_some_and(|ip| ip.is_unspecified())
    }

    pub(crate) fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Address { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Checks a host and takes off its brackets.
///
/// Hosts from a reconfig request are written to zoo.cfg's dynamic file and to logs, so no character
/// that means something there may pass.
pub(crate) fn parse_host(text: &str) -> Option<String> {
    let text = text.trim();
    let host = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b));
    let is_ipv6 = |ip: &str| ip.parse::<Ipv6Addr>().is_ok();
    let valid = match host.split_once('%') {
        Some((ip, zone)) => is_ipv6(ip) && is_name(zone),
        None => is_name(host) || is_ipv6(host),
    };
    (valid && host.len() <= MAX_HOST_BYTES).then(|| host.to_owned())
}
