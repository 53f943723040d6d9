//! What a member does while it cannot serve: it asks the others how they are, and acts or says what it
//! waits for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use openraft::storage::{RaftLogReader, RaftLogStorage};
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};
use zookery_config::Server;
use zookery_peer::{Greeting, Profile, Stage};
use zookery_store::{OpenError, Store};

use crate::forming::{self, Former};
use crate::node::Node;
use crate::shared::Shared;
use crate::{Error, Role, peer_port, seats, seed};

const FIRST_PAUSE: Duration = Duration::from_millis(5);

/// Each server's profile, or what is wrong with it.
pub type Survey = BTreeMap<u64, Result<Profile, String>>;

pub async fn is_established(store: &Store) -> bool {
    if store.current_snapshot().is_some() {
        return true;
    }
    let mut log = store.log();
    // On an error, claim to have data: that founds nothing.
    !matches!(log.read_vote().await, Ok(None)) || !log.get_log_state().await.is_ok_and(|log| log.last_log_id.is_none())
}

pub async fn own_profile(shared: &Shared, greeting: &Greeting) -> Profile {
    let answer = shared.desk.answer(greeting.question.clone()).await;
    let mut profile = Profile {
        server: shared.server_id(),
        instance: shared.instance,
        stage: if shared.is_damaged.load(Relaxed) { Stage::Damaged } else { Stage::Loading }.into(),
        led: shared.is_serving(),
        alone: shared.node().is_some_and(|node| node.is_only_voter()),
        lines: shared.listed.read().iter().map(Server::to_string).collect(),
        role: Role::of(shared).map_or("", Role::name).into(),
        applied: *shared.applied.borrow(),
        connections: shared.connections.load(Relaxed),
        version: env!("CARGO_PKG_VERSION").into(),
        digest: greeting.checkpoint.and_then(|token| shared.checkpoints.digest(token)),
        answer,
        ..Profile::default()
    };
    if let Some(store) = shared.store() {
        profile.set_stage(if is_established(&store).await { Stage::Established } else { Stage::New });
        let identity = store.identity();
        (profile.node, profile.ensemble) = (identity.node, identity.ensemble);
        profile.willing = forming::is_willing(shared, &identity);
        profile.seed = shared.heritage.lock().summary().filter(|_| profile.stage() == Stage::New);
    }
    profile
}

/// Greets all of `servers` at once. This member answers for itself.
pub async fn survey(shared: &Shared, servers: &[Server], waiting: bool) -> Survey {
    greet(shared, servers, &Greeting { server: shared.server_id(), waiting, ..Greeting::default() }).await
}

pub async fn greet(shared: &Shared, servers: &[Server], greeting: &Greeting) -> Survey {
    let ask = async |server: &Server| {
        if server.id == greeting.server {
            return Ok(own_profile(shared, greeting).await);
        }
        let address = shared.address_of(server);
        match shared.peer_for(server).hello(greeting.clone()).await {
            Ok(profile) if profile.server == server.id => Ok(profile),
            Ok(other) => Err(format!("the member at {address} has myid {}, not {}", other.server, server.id)),
            Err(error) => Err(format!("cannot reach server {} at {address}: {error}", server.id)),
        }
    };
    servers.iter().map(|server| server.id).zip(join_all(servers.iter().map(ask)).await).collect()
}

/// The servers that the log seats, and then any others that the file lists.
pub fn known_servers(shared: &Shared) -> Vec<Server> {
    let mut servers: BTreeMap<_, _> = shared.listed.read().iter().map(|server| (server.id, server.clone())).collect();
    if let Some(node) = shared.node() {
        let membership = node.membership();
        servers.extend(seats::seated(&membership).filter_map(|(_, server)| server).map(|server| (server.id, server)));
    }
    servers.into_values().collect()
}

/// The servers that the log seats or, before there are any, those that the file lists.
pub fn seated_servers(shared: &Shared) -> Vec<Server> {
    let published = shared.published.borrow().servers();
    if published.is_empty() && !shared.config.standalone { shared.config.servers.clone() } else { published }
}

/// The process that this member reaches as that server.
pub async fn instance_of(shared: &Shared, known: Server) -> Option<u64> {
    // The caller's own patience must outlast this.
    let survey = timeout(shared.config.leader_timeout / 2, survey(shared, &[known], false)).await.ok()?;
    Some(survey.into_values().next()?.ok()?.instance)
}

pub fn profiles(survey: &Survey) -> impl Iterator<Item = &Profile> {
    survey.values().flatten()
}

/// How many of the voters in the file pass `test`, and how many there are.
pub fn count_voters(shared: &Shared, survey: &Survey, test: impl Fn(&Profile) -> bool) -> (usize, usize) {
    let voters = || shared.config.servers.iter().filter(|server| !server.observer);
    let passed = voters().filter(|server| matches!(survey.get(&server.id), Some(Ok(profile)) if test(profile)));
    (passed.count(), voters().count())
}

pub async fn wait(node: Arc<Node>) -> Result<(), Error> {
    let shared = &node.shared;
    let mut former = Former::default();
    loop {
        let (since, mut pause, mut said) = (Instant::now(), FIRST_PAUSE, BTreeSet::new());
        while !shared.is_serving() {
            // Read before the survey, so that an old answer cannot release a newer pledge.
            let identity = node.store.identity();
            let survey = survey(shared, &known_servers(shared), true).await;
            check_welcome(shared, &survey, identity.ensemble)?;
            if let Some(line) = profiles(&survey).find_map(|profile| profile.caller_line.clone()) {
                peer_port::follow(shared, &line).await;
            }
            let awaited = match is_established(&node.store).await {
                true => awaited_by_established(&node, &survey),
                false => former.step(&node, identity, &survey).await?,
            };
            let problems: String =
                survey.values().filter_map(|it| it.as_ref().err()).map(|it| format!("; {it}")).collect();
            let message = format!("not serving: waiting for {awaited}{problems}");
            if since.elapsed() > shared.config.leader_timeout && !shared.is_serving() && said.insert(message.clone()) {
                warn!("{message}");
            }
            sleep(pause).await;
            pause = (pause + pause / 4).min(shared.config.leader_timeout / 3);
        }
        seed::discard(shared);
        if !said.is_empty() {
            info!("serving clients");
        }
        while shared.is_serving() {
            shared.pulse.between(shared.config.leader_timeout / 2, shared.config.leader_timeout).await;
            check_rivals(&node, true).await?;
        }
    }
}

/// A server that stood alone needs no quorum. If another listed server has data that it can serve too, as when
/// one data directory was copied to all, clients would see two trees behind one connect string.
pub async fn check_rivals(node: &Node, has_served: bool) -> Result<(), Error> {
    let shared = &node.shared;
    if shared.config.standalone || !node.is_only_voter() {
        return Ok(());
    }
    let (ensemble, own_id) = (node.store.identity().ensemble, shared.server_id());
    let survey = survey(shared, &shared.config.servers, false).await;
    let mut strangers =
        profiles(&survey).filter(|it| it.server != own_id && (it.node == node.id || it.ensemble != ensemble));
    // Of two that both serve, because they could not see each other at first, one stays.
    match strangers.find(|it| if has_served { it.led && (!it.alone || it.server < own_id) } else { it.led || it.alone })
    {
        Some(rival) => Err(Error::Rival { dir: shared.config.data_dir.clone(), server: rival.server }),
        None => Ok(()),
    }
}

/// Fails if a working ensemble will never let this member in.
fn check_welcome(shared: &Shared, survey: &Survey, ensemble: Option<u64>) -> Result<(), Error> {
    if profiles(survey).any(|profile| profile.caller_instance.is_some_and(|known| known != shared.instance)) {
        return Err(Error::DuplicateId(shared.server_id()));
    }
    profiles(survey).filter(|it| it.led).try_for_each(|it| shared.heritage.lock().check_heir(it.applied))?;
    let has_data = profiles(survey).any(|own| own.instance == shared.instance && own.stage() == Stage::Established);
    let (strangers, voters) = count_voters(shared, survey, |profile| profile.led && profile.ensemble != ensemble);
    match has_data && strangers * 2 > voters {
        true => Err(Error::OtherEnsemble(shared.config.data_dir.clone())),
        false => Ok(()),
    }
}

fn awaited_by_established(node: &Node, survey: &Survey) -> String {
    let membership = node.membership();
    let ours = node.store.identity().ensemble;
    if membership.nodes().next().is_none() {
        return "a leader to send this member its first data".into();
    }
    if profiles(survey).any(|profile| profile.led && profile.ensemble == ours) {
        return match seats::seated(&membership).any(|(seated, _)| seated == node.id) {
            true => "the leader to bring this member up to date".into(),
            false => "the leader to admit this member, once the configuration lists it".into(),
        };
    }
    let is_voter = |profile: &&Profile| seats::is_voter(&membership, profile.node) && profile.ensemble == ours;
    format!(
        "a majority of the {} voters ({} found; if the rest are gone for good, see `zookery recover`)",
        membership.voter_ids().count(),
        profiles(survey).filter(is_voter).count()
    )
}

/// Leaves damaged files where they are until there is a working ensemble to heal from. The fault may be a
/// wrong path in every member's file, and then correcting it must be the whole cure.
pub async fn set_aside_when_healable(shared: &Shared, damage: OpenError) -> Result<(), Error> {
    warn!("{damage}\nnote: waiting for the other members, to heal from them");
    shared.is_damaged.store(true, Relaxed);
    loop {
        let survey = survey(shared, &shared.config.servers, false).await;
        if profiles(&survey).any(|profile| profile.led) {
            let kept = Store::set_aside(&shared.store_options())?;
            warn!("moved the damaged files to {}, and will rejoin as a new member", kept.display());
            return Ok(());
        }
        let (unusable, voters) = count_voters(shared, &survey, |it| matches!(it.stage(), Stage::New | Stage::Damaged));
        sleep(shared.retry_interval()).await;
        if unusable * 2 >= voters {
            // Stay a little, so that the others see this too.
            sleep(shared.config.leader_timeout).await;
            return Err(Error::NobodyToHealFrom(damage));
        }
    }
}
