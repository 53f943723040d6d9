//! A connection's task, from its first byte to its last.

use std::convert::Infallible;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tracing::warn;
use zookery_replica::ReconfigError;
use zookery_tree::CONFIG_PATH;
use zookery_wire::{ErrorCode, Request, perms};

use crate::connection::{Connection, Phase, State};
use crate::requests::{self, Pause};
use crate::socket::{Ended, Socket};
use crate::{Hub, handshake, limits, reads};

pub async fn run(hub: Arc<Hub>, connection: Arc<Connection>, link: impl AsyncRead + AsyncWrite + Unpin) {
    let mut socket = Socket::new(link, connection.clone());
    let Err(Ended) = converse(&hub, &mut socket).await;

    let (phase, last_contact) = {
        let mut state = connection.state.lock();
        (std::mem::replace(&mut state.phase, Phase::Closed), state.holder().filter(|_| state.is_heard))
    };
    if let Some(holder) = last_contact.filter(|_| phase == Phase::Open) {
        hub.replica.report_contact([holder.session]);
    }
    hub.registry.lock().remove(&connection);
    let hang_up = async move {
        if matches!(phase, Phase::Closing { .. }) {
            socket.linger().await;
        }
    };
    tokio::join!(hang_up, hub.watches.release(&connection));
}

async fn converse(hub: &Hub, socket: &mut Socket<impl AsyncRead + AsyncWrite + Unpin>) -> Result<Infallible, Ended> {
    let from = socket.connection.from;
    tokio::time::timeout(limits::HANDSHAKE_TIME, Box::pin(handshake::run(hub, socket))).await.map_err(|_| {
        warn!("closing the connection from {from}: its handshake did not finish in time");
        Ended
    })??;
    loop {
        match requests::take_batch(hub, &socket.connection, &mut socket.input) {
            Pause::NeedsInput => socket.receive().await?,
            Pause::BatchFull => socket.during(tokio::task::yield_now()).await?,
            Pause::ConnectionFull => socket.until(State::can_take_more).await?,
            Pause::Drain => socket.until(|state| state.pending_count() == 0).await?,
            Pause::MemberFull => socket.during(hub.replica.room()).await?,
            Pause::Sync => {
                socket.input.mark_synced();
                socket.during(hub.replica.sync()).await?;
            }
            Pause::Reconfig => Box::pin(reconfig(hub, socket)).await?,
            Pause::Finished => socket.until(|_| false).await?,
        }
    }
}

/// Runs the reconfig at the head of the input, alone: after all earlier requests, and before all later ones.
async fn reconfig(hub: &Hub, socket: &mut Socket<impl AsyncRead + AsyncWrite + Unpin>) -> Result<(), Ended> {
    let frame = socket.input.peek_frame(usize::MAX).ok().flatten().ok_or(Ended)?.to_vec();
    socket.input.consume_frame(frame.len());
    let Ok((header, Ok(Request::Reconfig(change)))) = requests::decode(&frame) else { return Err(Ended) };

    let connection = socket.connection.clone();
    let permitted = {
        let tree = hub.replica.tree();
        tree.peek(CONFIG_PATH).is_some_and(|config| config.check(perms::WRITE, &connection.state.lock().caller).is_ok())
    };
    let result = match socket.during(hub.replica.reconfig(&change, permitted)).await? {
        Ok(()) => Ok(()),
        Err(ReconfigError::Refused(error)) => Err(error),
        // A lost connection is how the protocol says that a write may or may not have happened.
        Err(ReconfigError::Unknown) => return Err(Ended),
    };
    let tree = hub.replica.tree();
    let mut state = connection.state.lock();
    state.traffic.received += 1;
    state.reply(header.xid, tree.zxid(), |state| {
        result?;
        reads::put_data(&mut state.output, tree.peek(CONFIG_PATH).ok_or(ErrorCode::NoNode)?);
        Ok(())
    });
    Ok(())
}
