//! Who a caller is, which ACLs are well formed, and what they allow.

use std::borrow::Cow;
use std::collections::HashSet;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use zookery_wire::{Acl, ErrorCode};

use crate::acl_table::SharedAcl;

/// Every check of an ACL may go through all of it.
const MAX_ENTRIES: usize = 1024;
/// An `auth` entry multiplies by the caller's identities, so a request's size does not bound the result.
const MAX_EXPANDED_BYTES_PER_COMMAND: usize = 16 << 20;
/// What an entry costs besides its id. Not `size_of`, since members built differently must refuse alike.
const ENTRY_BYTES: usize = 56;

/// Something that a connection has proved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity<'a> {
    #[serde(borrow)]
    pub scheme: Cow<'a, str>,
    #[serde(borrow)]
    pub id: Cow<'a, str>,
}

/// All that an ACL check needs. It travels with each write, so every member decides alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller<'a> {
    pub address: IpAddr,
    #[serde(borrow)]
    pub identities: Vec<Identity<'a>>,
    /// The super user, or anyone on a member with `skipACL`.
    pub unchecked: bool,
}

impl Caller<'_> {
    /// A copy that shares the text.
    pub fn reborrow(&self) -> Caller<'_> {
        let identities = self.identities.iter().map(|it| Identity { scheme: (*it.scheme).into(), id: (*it.id).into() });
        Caller { identities: identities.collect(), ..*self }
    }

    /// Whether `acl` grants any bit of `perm`.
    pub fn may(&self, perm: i32, acl: &[Acl]) -> bool {
        self.unchecked || acl.iter().any(|entry| entry.perms & perm != 0 && self.matches(entry))
    }

    #[inline]
    pub(crate) fn check(&self, perm: i32, acl: &SharedAcl) -> Result<(), ErrorCode> {
        if acl.is_public(perm) || self.may(perm, &acl.entries) { Ok(()) } else { Err(ErrorCode::NoAuth) }
    }

    fn matches(&self, entry: &Acl) -> bool {
        match &*entry.scheme {
            "world" => true,
            "ip" => Subnet::parse(&entry.id).is_some_and(|subnet| subnet.contains(self.address)),
            scheme => self.identities.iter().any(|identity| identity.scheme == scheme && identity.id == entry.id),
        }
    }

    /// The ACL to store for the one requested: checked, without repeats, and with `auth` expanded.
    /// `expanded_bytes` is the command's running total.
    pub(crate) fn resolve<'a>(
        &'a self,
        requested: &'a [Acl<'a>],
        expanded_bytes: &mut usize,
    ) -> Result<Cow<'a, [Acl<'a>]>, ErrorCode> {
        match requested {
            [] => return Err(ErrorCode::InvalidAcl),
            [only] if is_storable(only) => return Ok(Cow::Borrowed(requested)),
            _ => {}
        }
        let mut seen = HashSet::new();
        let mut resolved = Vec::new();
        for entry in requested.iter().filter(|entry| seen.insert(*entry)) {
            if is_storable(entry) {
                resolved.push(entry.clone());
            } else if entry.scheme == "auth" && !self.identities.is_empty() {
                for Identity { scheme, id } in self.identities.iter() {
                    *expanded_bytes += ENTRY_BYTES + id.len();
                    resolved.push(Acl { perms: entry.perms, scheme: Cow::Borrowed(scheme), id: Cow::Borrowed(id) });
                }
            } else {
                return Err(ErrorCode::InvalidAcl);
            }
            if resolved.len() > MAX_ENTRIES || *expanded_bytes > MAX_EXPANDED_BYTES_PER_COMMAND {
                return Err(ErrorCode::InvalidAcl);
            }
        }
        Ok(Cow::Owned(resolved))
    }
}

fn is_storable(entry: &Acl) -> bool {
    match &*entry.scheme {
        "world" => entry.id == "anyone",
        // Java's split drops empty parts at the end.
        "digest" => entry.id.trim_end_matches(':').split(':').count() == 2,
        "ip" => Subnet::parse(&entry.id).is_some(),
        _ => false,
    }
}

/// The entry as shown to a caller without ADMIN, who must not see a password's hash.
pub(crate) fn masked<'a>(entry: &Acl<'a>) -> Acl<'a> {
    match entry.id.split_once(':') {
        Some((user, _)) if entry.scheme == "digest" => Acl { id: format!("{user}:x").into(), ..entry.clone() },
        _ => entry.clone(),
    }
}

struct Subnet {
    address: IpAddr,
    prefix_bits: u32,
}

impl Subnet {
    fn parse(text: &str) -> Option<Subnet> {
        let (address, bits) = text.split_once('/').map_or((text, None), |(address, bits)| (address, Some(bits)));
        let address: IpAddr = address.parse().ok()?;
        let width = if address.is_ipv4() { 32 } else { 128 };
        let prefix_bits = bits.map_or(Some(width), |bits| bits.parse().ok())?;
        (prefix_bits <= width).then_some(Subnet { address, prefix_bits })
    }

    fn contains(&self, other: IpAddr) -> bool {
        let common_bits = match (self.address, other) {
            (IpAddr::V4(ours), IpAddr::V4(theirs)) => (ours.to_bits() ^ theirs.to_bits()).leading_zeros(),
            (IpAddr::V6(ours), IpAddr::V6(theirs)) => (ours.to_bits() ^ theirs.to_bits()).leading_zeros(),
            _ => return false,
        };
        common_bits >= self.prefix_bits
    }
}
