//! A super user, and its reconfig requests.

use zookery_harness::{Client, Member};
use zookery_wire::{Reconfig, Request};

pub const CONFIG: &str = "/zookeeper/config";

pub const RECONFIG: [(&str, &str); 3] = [
    ("reconfigEnabled", "true"),
    ("DigestAuthenticationProvider.superDigest", "super:D/InIHSb7yEEbrWz8b9l71RjZJU="),
    // A reconfig that meets an election ends with a lost connection.
    super::STEADY,
];

pub async fn admin(member: &Member) -> Client {
    let mut client = member.client().await;
    client.call(Request::Auth { scheme: "digest".into(), credential: b"super:test" }).await.ok();
    client
}

pub fn incremental(joining: &str, leaving: &str, from_version: i64) -> Request<'static> {
    let list = |text: &str| (!text.is_empty()).then(|| text.to_owned().into());
    Request::Reconfig(Reconfig { joining: list(joining), leaving: list(leaving), new_members: None, from_version })
}

pub fn whole(lines: &[String]) -> Request<'static> {
    let new_members = Some(lines.join(",").into());
    Request::Reconfig(Reconfig { joining: None, leaving: None, new_members, from_version: -1 })
}
