//! What each kind of client does. Every role returns once it has had a whole turn after the faults.

use std::time::Duration;

use rand::RngExt;
use tokio::time::{Instant, sleep};

use crate::client::{Client, Connected, Lost};
use crate::history::{Answer, Op};
use crate::protocol;

const LOCK_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// Pipelines writes and reads, and sets one-shot watches.
    Writer,
    /// A writer that holds a persistent or recursive watch too.
    Watcher,
    /// Only syncs and reads. A writer's reads wait for its writes, which would hide a sync that does nothing.
    Reader,
    Locker,
    /// Lives on pings alone.
    Idler,
    /// Vanishes for about a timeout, at times with the lock, and then asks for its session back.
    Sleeper,
}

pub async fn play(role: Role, mut client: Client) {
    let mut is_prepared = false;
    loop {
        let Ok(mut connected) = client.connect().await else { continue };
        let timeout = connected.timeout;
        let turns = take_turns(role, &mut connected, &mut is_prepared).await;
        drop(connected);
        match (turns, role) {
            (Ok(()), _) if client.shared.is_healed() => return,
            (Ok(()), Role::Sleeper) => {
                let until = Instant::now() + timeout.mul_f64(client.rng.random_range(0.5..1.6));
                while Instant::now() < until && !client.shared.is_healed() {
                    sleep(LOCK_POLL).await;
                }
            }
            _ => {}
        }
    }
}

/// Ends well when the client chooses to leave.
async fn take_turns(role: Role, connected: &mut Connected<'_>, is_prepared: &mut bool) -> Result<(), Lost> {
    let shared = connected.client.shared.clone();
    if !*is_prepared {
        connected.ask(protocol::preparations(shared.options.keys)).await?;
        *is_prepared = true;
    }
    if matches!(role, Role::Watcher) && !connected.client.has_persistent_watch() {
        let rng = &mut connected.client.rng;
        let scope = rng.random_bool(0.3).then(|| rng.random_range(0..shared.options.keys));
        connected.ask([Op::AddWatch(scope)]).await?;
    }
    // Now and then a client moves by itself, or all would gather on the member that failed longest ago.
    let leave_at = Instant::now() + connected.timeout.mul_f64(connected.client.rng.random_range(0.5..6.0));
    let mut versions = vec![0; shared.options.keys];
    loop {
        let is_last = shared.is_healed();
        match role {
            Role::Writer | Role::Watcher => write(connected, &mut versions).await?,
            Role::Reader => read(connected).await?,
            Role::Locker => hold_lock(connected).await?,
            Role::Idler if is_last => _ = connected.ask([Op::Ping]).await?,
            Role::Idler => connected.idle(LOCK_POLL).await?,
            Role::Sleeper => {
                let takes_lock = connected.client.rng.random_bool(0.3);
                release_forgotten_lock(connected).await?;
                return connected.ask(takes_lock.then_some(Op::Lock)).await.map(drop);
            }
        }
        if is_last || (Instant::now() > leave_at && !shared.is_healed()) {
            return Ok(());
        }
        let pause = shared.options.pause.mul_f64(connected.client.rng.random_range(0.1..1.9));
        connected.idle(pause).await?;
    }
}

async fn write(connected: &mut Connected<'_>, versions: &mut [i32]) -> Result<(), Lost> {
    for _ in 0..connected.client.rng.random_range(1..=8) {
        let (value, rng) = (connected.client.shared.fresh_value(), &mut connected.client.rng);
        let key = rng.random_range(0..versions.len());
        let (pair, if_version) = (vec![key, (key + 1) % versions.len()], Some(versions[key]));
        let ops = match rng.random_range(0..12) {
            0..3 => vec![Op::Set { keys: vec![key], value, if_version: None }],
            3..5 => vec![Op::Set { keys: vec![key], value, if_version }],
            5 => vec![Op::Set { keys: pair, value, if_version: if_version.filter(|_| rng.random()) }],
            6..8 => vec![Op::Append(value)],
            8..11 => vec![Op::Get { key, watch: rng.random() }],
            _ => vec![Op::Sync, Op::Get { key, watch: false }],
        };
        // A gap splits the pipeline over several of the member's batches, so that a fault can fall inside it.
        let gap = Duration::from_millis(rng.random_bool(0.2).into());
        connected.send(ops).await?;
        connected.idle(gap).await?;
    }
    for answer in connected.ask([]).await? {
        if let Answer::Revisions(revisions) = answer {
            revisions.iter().for_each(|revision| versions[revision.key] = revision.version);
        }
    }
    Ok(())
}

async fn read(connected: &mut Connected<'_>) -> Result<(), Lost> {
    let key = connected.client.rng.random_range(0..connected.client.shared.options.keys);
    connected.ask([Op::Sync, Op::Get { key, watch: false }]).await.map(drop)
}

async fn hold_lock(connected: &mut Connected<'_>) -> Result<(), Lost> {
    if connected.ask([Op::Lock]).await? != [Answer::Done] {
        release_forgotten_lock(connected).await?;
        return connected.idle(LOCK_POLL).await;
    }
    // Only a hold that outlasts a timeout can meet the expiry of its own session.
    let longest = if connected.client.rng.random_bool(0.05) { connected.timeout * 3 } else { LOCK_POLL * 2 };
    let until = Instant::now() + longest.mul_f64(connected.client.rng.random());
    while Instant::now() < until && !connected.client.shared.is_healed() {
        connected.idle(LOCK_POLL).await?;
        connected.ask([Op::Ping]).await?;
    }
    connected.ask([Op::Unlock]).await?;
    connected.idle(LOCK_POLL).await
}

/// The session may own the lock from an earlier connection.
async fn release_forgotten_lock(connected: &mut Connected<'_>) -> Result<(), Lost> {
    if connected.ask([Op::GetLockOwner]).await? == [Answer::Owner(connected.client.session())] {
        connected.ask([Op::Unlock]).await?;
    }
    Ok(())
}

/// Reads everything, once the other clients are gone.
pub async fn take_stock(client: &mut Client) {
    let reads = (0..client.shared.options.keys).flat_map(|key| [Op::Sync, Op::Get { key, watch: false }]);
    let reads: Vec<_> = reads.chain([Op::ListAppends]).collect();
    loop {
        if let Ok(mut connected) = client.connect().await
            && connected.ask(reads.clone()).await.is_ok()
        {
            return;
        }
    }
}

/// Waits until the lock is free, as it must be once the sessions that were left behind have expired.
pub async fn await_free_lock(client: &mut Client) {
    loop {
        let Ok(mut connected) = client.connect().await else { continue };
        while let Ok(answers) = connected.ask([Op::GetLockOwner]).await {
            if !matches!(answers[..], [Answer::Owner(_)]) {
                return;
            }
            sleep(LOCK_POLL).await;
        }
    }
}
