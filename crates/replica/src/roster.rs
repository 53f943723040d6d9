//! The leader's care of the membership: it makes Raft's members match the servers that are wanted.
//!
//! Those come from a majority's files or, with reconfig, from the config node. Either way a server that
//! returns under a new node id, because it was wiped, replaces its old self.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use openraft::ChangeMembers;
use tokio::time::{Instant, sleep};
use tracing::{info, warn};
use zookery_config::Server;
use zookery_peer::{Enlistment, Profile, Stage};
use zookery_raft::{LogId, Membership, NodeId, Seat};

use crate::lobby::{self, Survey};
use crate::node::Node;
use crate::shared::Shared;
use crate::{seats, succession};

const CATCH_UP_POLL: Duration = Duration::from_millis(5);
const LONGEST_REST: Duration = Duration::from_secs(10);

/// What has been logged about each server since it was last up.
type Problems = BTreeMap<u64, BTreeSet<String>>;

/// Why the members were not changed.
pub enum Setback {
    /// Too few of the new voters are up and in step.
    NoQuorum,
    /// Raft did not take the change, or may not have finished it.
    Interrupted,
}

pub fn file_of(profile: &Profile) -> Vec<Server> {
    profile.lines.iter().filter_map(|line| line.parse().ok()).collect()
}

pub async fn run(node: &Node) {
    let shared = &node.shared;
    let mut problems = BTreeMap::new();
    let mut pause = CATCH_UP_POLL;
    loop {
        let knock = shared.knock.notified();
        let before = membership_id(node);
        let is_settled = tend(node, &mut problems).await.is_ok();
        pause = if is_settled { CATCH_UP_POLL } else { (pause * 2).min(shared.config.leader_timeout) };
        sleep(pause).await;
        if is_settled {
            let is_well = || problems.is_empty() && membership_id(node) == before && node.silent_members().is_empty();
            tokio::select! {
                biased;
                () = knock => {}
                () = rest(shared, is_well) => {}
            }
        }
    }
}

/// A survey calls every server, so it is rare while nothing suggests a change.
async fn rest(shared: &Shared, is_well: impl Fn() -> bool) {
    let since = Instant::now();
    loop {
        shared.pulse.between(shared.config.leader_timeout / 2, shared.config.leader_timeout).await;
        if !is_well() || since.elapsed() > LONGEST_REST {
            return;
        }
    }
}

fn membership_id(node: &Node) -> Option<LogId> {
    node.metrics(|metrics| *metrics.membership_config.log_id())
}

async fn tend(node: &Node, problems: &mut Problems) -> Result<(), Setback> {
    let shared = &node.shared;
    let _tending = node.roster.lock().await;
    let membership = settled_membership(node).await?;
    if !seats::is_voter(&membership, node.id) {
        succession::hand_over(node, None).await;
        return Err(Setback::Interrupted);
    }
    let survey = muster(node, &lobby::known_servers(shared)).await;
    report(&survey, problems);

    let mut current: Vec<_> = seats::seated(&membership).filter_map(|(_, server)| server).collect();
    if shared.config.standalone && membership.nodes().count() == 1 {
        let alone = BTreeMap::from([(node.id, Seat::default())]);
        return if current.is_empty() { Ok(()) } else { change(node, ChangeMembers::SetNodes(alone)).await.map(drop) };
    }
    if current.is_empty() {
        if lobby::profiles(&survey).count() < 2 && survey.len() > 1 {
            return Ok(());
        }
        node.is_growing.store(true, Relaxed);
        // It was standalone. Others must learn where it is before they can follow it.
        current.extend(shared.config.servers.iter().find(|server| server.id == shared.server_id()).cloned());
        let own =
            current.iter().map(|server| (node.id, seats::seat_for(&Server { observer: false, ..server.clone() })));
        change(node, ChangeMembers::SetNodes(own.collect())).await?;
    }
    // A reconfig never leaves one voter unless `standaloneEnabled` is off, so that marks growth after a restart too.
    let is_alone = node.is_only_voter() && (shared.config.standalone_enabled || node.is_growing.load(Relaxed));
    node.is_growing.store(is_alone, Relaxed);
    let wanted = match (shared.config.reconfig_enabled && !shared.config.standalone, is_alone) {
        (true, false) => current,
        (true, true) => shared.config.servers.clone(),
        (false, _) => wanted_by_files(&current, &survey),
    };
    seat(node, &wanted, &survey, shared.config.leader_timeout).await.map(drop)
}

/// Finishes any change that an earlier leader left half done.
pub async fn settled_membership(node: &Node) -> Result<Membership, Setback> {
    // Applying up to a fresh commit index makes both the metrics and the config node current.
    node.raft.ensure_linearizable(openraft::ReadPolicy::ReadIndex).await.map_err(|_| Setback::Interrupted)?;
    if node.membership().get_joint_config().len() > 1 {
        change(node, ChangeMembers::AddVoterIds(BTreeSet::new())).await?;
    }
    Ok(node.membership())
}

/// Surveys the servers and invites those without data. Only ones that could take a seat keep their profile.
pub async fn muster(node: &Node, servers: &[Server]) -> Survey {
    let ensemble = node.store.identity().ensemble;
    let mut survey = lobby::survey(&node.shared, servers, false).await;
    for server in servers {
        let Some(Ok(profile)) = survey.get(&server.id) else { continue };
        let problem = match profile.stage() {
            Stage::Loading => Some("it is still loading its data".to_owned()),
            Stage::Damaged => Some("its files are damaged".to_owned()),
            _ if profile.node == node.id && profile.instance != node.shared.instance => {
                Some("it has a copy of this member's files".to_owned())
            }
            _ if profile.ensemble == ensemble => None,
            Stage::Established => Some("it belongs to another ensemble, and is kept out".to_owned()),
            Stage::New => {
                let (ensemble, applied) = (ensemble.unwrap_or_default(), *node.shared.applied.borrow());
                let invitation = Enlistment { ensemble, node: profile.node, founder: None, applied };
                node.shared.peer_for(server).enlist(invitation).await.err().map(|error| error.to_string())
            }
        };
        if let Some(problem) = problem {
            survey.insert(server.id, Err(format!("server {} cannot take part: {problem}", server.id)));
        }
    }
    survey
}

fn report(survey: &Survey, problems: &mut Problems) {
    problems.retain(|server, _| survey.contains_key(server));
    for (&server, answer) in survey {
        match answer {
            Err(problem) if problems.entry(server).or_default().insert(problem.clone()) => warn!("{problem}"),
            Ok(_) if problems.remove(&server).is_some() => info!("server {server} is up"),
            _ => {}
        }
    }
}

/// A server is added when it is up and most voters' files list it, and removed when most of the other
/// voters' files do not. One edited file, right or wrong, changes nothing in an ensemble of three.
fn wanted_by_files(current: &[Server], survey: &Survey) -> Vec<Server> {
    let voters: Vec<_> = current.iter().filter(|server| !server.observer).map(|server| server.id).collect();
    let files: Vec<_> =
        lobby::profiles(survey).filter(|it| voters.contains(&it.server)).map(|it| (it.server, file_of(it))).collect();
    let mut wanted = Vec::new();
    for (&id, answer) in survey {
        let line_in = |file: &'_ [Server]| file.iter().position(|server| server.id == id);
        let lines: Vec<_> = files.iter().filter_map(|(_, file)| Some(&file[line_in(file)?])).collect();
        let agreed = |current| seats::agreed_line(&lines, current);
        match current.iter().find(|server| server.id == id) {
            None => wanted.extend(agreed(None).filter(|_| answer.is_ok() && lines.len() * 2 > voters.len()).cloned()),
            Some(seated) => {
                let against = files.iter().filter(|(owner, file)| *owner != id && line_in(file).is_none()).count();
                let is_majority =
                    |line: &&Server| lines.iter().filter(|other| *other == line).count() * 2 > voters.len();
                let may_replace = |line: &&Server| seated.peer.is_wildcard() || is_majority(line);
                if against * 2 <= voters.iter().filter(|&&voter| voter != id).count() {
                    wanted.push(agreed(Some(seated)).filter(may_replace).unwrap_or(seated).clone());
                }
            }
        }
    }
    wanted
}

/// Makes `wanted` the members, in one change, once the newcomers that are up have caught up.
/// Returns the index of that change, if one was needed.
pub async fn seat(node: &Node, wanted: &[Server], survey: &Survey, patience: Duration) -> Result<Option<u64>, Setback> {
    let membership = node.membership();
    let (mut seats, mut voters, mut live_voters) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for server in wanted {
        let live = survey.get(&server.id).and_then(|answer| answer.as_ref().ok()).map(|profile| profile.node);
        let seated =
            seats::seated(&membership).find(|(_, seated)| seated.as_ref().is_some_and(|it| it.id == server.id));
        let id: NodeId = live.or(seated.map(|(id, _)| id)).unwrap_or_else(rand::random);
        seats.insert(id, seats::seat_for(server));
        if !server.observer {
            voters.insert(id);
            live_voters.extend(live);
        }
    }
    let old_voters: BTreeSet<_> = membership.voter_ids().collect();
    if voters == old_voters && membership.nodes().eq(&seats) {
        return Ok(None);
    }
    if live_voters.len() * 2 <= voters.len() {
        return Err(Setback::NoQuorum);
    }

    let strangers = live_voters.iter().filter(|id| membership.get_node(id).is_none());
    let learners: BTreeMap<_, _> = strangers.map(|&id| (id, seats[&id].clone())).collect();
    if !learners.is_empty() {
        change(node, ChangeMembers::AddNodes(learners)).await?;
    }
    let newcomers: Vec<_> = live_voters.into_iter().filter(|id| !old_voters.contains(id)).collect();
    catch_up(node, &newcomers, patience).await?;

    // A voter that leaves stays on as a learner until the next round, and so hears of its removal.
    let leavers = node.membership().non_write_voter_ids().filter(|id| !seats.contains_key(id)).collect();
    let is_news = voters != old_voters;
    let steps =
        [ChangeMembers::RemoveNodes(leavers), ChangeMembers::SetNodes(seats), ChangeMembers::ReplaceAllVoters(voters)];
    let index = change(node, ChangeMembers::Batch(steps.into())).await?;
    if is_news {
        let ids: Vec<_> = wanted.iter().filter(|server| !server.observer).map(|server| server.id).collect();
        info!("the voters are now servers {ids:?}");
    }
    Ok(Some(index))
}

/// Waits until these nodes hold all that is applied here now.
async fn catch_up(node: &Node, newcomers: &[NodeId], patience: Duration) -> Result<(), Setback> {
    let (goal, deadline) = (*node.shared.applied.borrow(), Instant::now() + patience);
    let matched = |id: &NodeId| node.metrics(|metrics| Some((*metrics.replication.as_ref()?.get(id)?)?.index));
    while newcomers.iter().any(|id| matched(id) < Some(goal)) {
        if Instant::now() > deadline {
            return Err(Setback::NoQuorum);
        }
        sleep(CATCH_UP_POLL).await;
    }
    Ok(())
}

/// Returns once the metrics show the change too.
async fn change(node: &Node, change: ChangeMembers<NodeId, Seat>) -> Result<u64, Setback> {
    let log_id = node.raft.change_membership(change, true).await.map_err(|_| Setback::Interrupted)?.log_id;
    let shown = node.raft.wait(None);
    shown.metrics(|it| *it.membership_config.log_id() >= Some(log_id), "").await.map_err(|_| Setback::Interrupted)?;
    Ok(log_id.index)
}
