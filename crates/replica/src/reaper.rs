//! The leader's sweep for empty containers and lapsed TTL nodes.

use tokio::time::{Instant, sleep};
use zookery_raft::LeaderId;
use zookery_tree::Command;

use crate::forward;
use crate::node::Node;

/// More than a clock is ever slewed between two sweeps.
const JUMP_MS: i64 = 1000;

/// The paths of one sweep. The rest wait for the next.
const SWEEP_BYTES: usize = 16 << 20;

pub async fn run(node: &Node, term: LeaderId) {
    let (config, wall_clock) = (&node.shared.config, &node.shared.machinery.wall_clock);
    let per_sweep = f64::from(config.container_max_per_minute) * config.container_check_interval.as_secs_f64() / 60.0;
    let never_used_ms = config.container_max_never_used.map(|lifetime| lifetime.as_millis() as i64);
    let (mut wall, mut swept_at) = (wall_clock(), Instant::now());
    let (mut jumped_ms, mut jumped_at) = (0, swept_at);
    loop {
        sleep(config.container_check_interval).await;
        let expected = wall + swept_at.elapsed().as_millis() as i64;
        (wall, swept_at) = (wall_clock(), Instant::now());
        if wall - expected > JUMP_MS {
            (jumped_ms, jumped_at) = (jumped_ms + wall - expected, swept_at);
        }
        // A node's mtime may be from before a jump forward, until its whole lifetime has passed since.
        let now =
            |lifetime_ms| if jumped_at.elapsed().as_millis() as i64 > lifetime_ms { wall } else { wall - jumped_ms };
        let mut bytes = 0;
        let fits = |path: &String| {
            let has_room = bytes < SWEEP_BYTES;
            bytes += path.len();
            has_room
        };
        let due: Vec<_> = node
            .shared
            .tree
            .read()
            .reapable(now, never_used_ms)
            .take(per_sweep.ceil() as usize)
            .take_while(fits)
            .collect();
        let commands = due.into_iter().map(|path| Command::Reap { path: path.into(), never_used_ms });
        forward::decree(node, term, commands.collect()).await;
    }
}
