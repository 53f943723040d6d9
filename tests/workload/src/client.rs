//! A client that keeps its session as the stock ones do, and records all that it sends and receives.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use zookery_peer::Link;
use zookery_wire::{
    ConnectReply, ConnectRequest, Encode, ErrorCode, Malformed, Password, Reader, ReplyHeader, frame, xid,
};

use crate::history::{Answer, Call, Connection, Event, Key, Op, Reply};
use crate::protocol;
use crate::workload::Shared;

/// The connection is of no more use. The session may live on.
pub struct Lost;

pub struct Client {
    pub shared: Arc<Shared>,
    pub rng: StdRng,
    id: usize,
    session: (i64, Password),
    seen_zxid: i64,
    watches_once: BTreeSet<Key>,
    watches_persistent: BTreeSet<Option<Key>>,
    next_member: usize,
}

/// A client while it is connected. Dropping it hangs up.
pub struct Connected<'a> {
    pub client: &'a mut Client,
    pub timeout: Duration,
    socket: Socket,
    /// Of its record in the history.
    index: usize,
    sent: usize,
    answered: usize,
    answers: Vec<Answer>,
    sent_at: Instant,
    heard_at: Instant,
}

struct Socket {
    link: Link,
    input: Vec<u8>,
}

impl Socket {
    /// Loses nothing if it is cancelled.
    async fn next_frame(&mut self) -> Result<Vec<u8>, Lost> {
        loop {
            if let Ok(Some(payload)) = Reader::new(&self.input).buffer() {
                let payload = payload.to_vec();
                self.input.drain(..4 + payload.len());
                return Ok(payload);
            }
            self.input.reserve(4096);
            if self.link.read_buf(&mut self.input).await.map_err(|_| Lost)? == 0 {
                return Err(Lost);
            }
        }
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), Lost> {
        self.link.write_all(bytes).await.map_err(|_| Lost)?;
        self.link.flush().await.map_err(|_| Lost)
    }
}

impl Client {
    pub fn new(shared: Arc<Shared>, id: usize, rng: StdRng) -> Client {
        let (watches_once, watches_persistent) = Default::default();
        let session = Default::default();
        Client { shared, rng, id, session, seen_zxid: 0, watches_once, watches_persistent, next_member: id }
    }

    pub fn session(&self) -> i64 {
        self.session.0
    }

    pub fn has_persistent_watch(&self) -> bool {
        !self.watches_persistent.is_empty()
    }

    /// Tries one member after another until it has its session back, or a new one.
    pub async fn connect(&mut self) -> Result<Connected<'_>, Lost> {
        let shared = self.shared.clone();
        let (socket, member, dialed, timeout) = loop {
            self.next_member += 1;
            let (member, dialed) = (&shared.addresses[self.next_member % shared.addresses.len()], shared.now());
            match timeout(shared.options.session_timeout / 3, self.shake_hands(member)).await {
                Ok(Ok((socket, reply))) if reply.timeout_ms > 0 => {
                    self.session = (reply.session, reply.password);
                    break (socket, member.clone(), dialed, Duration::from_millis(reply.timeout_ms as u64));
                }
                Ok(Ok(_expired)) => {
                    shared.history.lock().expiries.push((self.session(), shared.now()));
                    (self.session, self.watches_once, self.watches_persistent) = Default::default();
                }
                _ => sleep(Duration::from_millis(self.rng.random_range(10..100))).await,
            }
        };
        let index = {
            let connections = &mut shared.history.lock().connections;
            let (client, session) = (self.id, self.session());
            connections.push(Connection { client, session, member, timeout, dialed, ..Connection::default() });
            connections.len() - 1
        };
        let rearm = (self.has_persistent_watch() || !self.watches_once.is_empty()).then(|| Op::SetWatches {
            seen_zxid: self.seen_zxid,
            once: self.watches_once.iter().copied().collect(),
            persistent: self.watches_persistent.iter().copied().collect(),
        });
        let (sent_at, heard_at, answers) = (Instant::now(), Instant::now(), Vec::new());
        let mut connected =
            Connected { client: self, timeout, socket, index, sent: 0, answered: 0, answers, sent_at, heard_at };
        connected.ask(rearm).await?;
        Ok(connected)
    }

    async fn shake_hands(&self, member: &str) -> Result<(Socket, ConnectReply), Lost> {
        let link = self.shared.network.dial(member).await.map_err(|_| Lost)?;
        let request = ConnectRequest {
            last_zxid_seen: self.seen_zxid,
            timeout_ms: self.shared.options.session_timeout.as_millis() as i32,
            session: self.session.0,
            password: &self.session.1,
            read_only: Some(false),
        };
        let (mut socket, mut bytes) = (Socket { link, input: Vec::new() }, Vec::new());
        frame(&mut bytes, |out| request.encode(out));
        socket.write(&bytes).await?;
        let reply = ConnectReply::decode(&socket.next_frame().await?).map_err(|why| self.report(why))?;
        Ok((socket, reply))
    }

    fn report(&self, why: Malformed) -> Lost {
        self.shared.history.lock().garbled.push(format!("client {} at {}: {why}", self.id, self.shared.now()));
        Lost
    }
}

impl Connected<'_> {
    /// Sends without waiting for replies.
    pub async fn send(&mut self, ops: impl IntoIterator<Item = Op>) -> Result<(), Lost> {
        let (shared, mut bytes) = (&self.client.shared, Vec::new());
        for op in ops {
            protocol::encode(&op, protocol::xid_of(&op, self.sent), shared.options.value_bytes, &mut bytes);
            shared.history.lock().connections[self.index].calls.push(Call { op, sent: shared.now(), reply: None });
            (self.sent, self.sent_at) = (self.sent + 1, Instant::now());
        }
        timeout(self.timeout * 2 / 3, self.socket.write(&bytes)).await.map_err(|_| Lost)?
    }

    /// Sends, waits until nothing is outstanding, and returns the answers not yet returned, without pings'.
    pub async fn ask(&mut self, ops: impl IntoIterator<Item = Op>) -> Result<Vec<Answer>, Lost> {
        self.send(ops).await?;
        while self.answered < self.sent {
            self.attend(Instant::now() + self.timeout).await?;
        }
        Ok(std::mem::take(&mut self.answers))
    }

    pub async fn idle(&mut self, duration: Duration) -> Result<(), Lost> {
        let until = Instant::now() + duration;
        while Instant::now() < until {
            self.attend(until).await?;
        }
        Ok(())
    }

    /// Takes one frame, or pings, or gives up on a silent member, whichever is due first.
    async fn attend(&mut self, until: Instant) -> Result<(), Lost> {
        let (ping_at, give_up_at) = (self.sent_at + self.timeout / 3, self.heard_at + self.timeout * 2 / 3);
        match timeout_at(until.min(ping_at).min(give_up_at), self.socket.next_frame()).await {
            Ok(frame) => {
                self.heard_at = Instant::now();
                self.record(&frame?).map_err(|why| self.client.report(why))??;
            }
            Err(_) if Instant::now() >= give_up_at => return Err(Lost),
            Err(_) => {}
        }
        if Instant::now() >= ping_at { self.send([Op::Ping]).await } else { Ok(()) }
    }

    fn record(&mut self, frame: &[u8]) -> Result<Result<(), Lost>, Malformed> {
        let (client, mut body) = (&mut *self.client, Reader::new(frame));
        let (header, at) = (ReplyHeader::decode(&mut body)?, client.shared.now());
        let connection = &mut client.shared.history.lock().connections[self.index];
        if header.xid == xid::NOTIFICATION {
            let key = protocol::decode_event(&mut body)?;
            client.watches_once.remove(&key);
            connection.events.push(Event { at, key, zxid: header.zxid });
            return Ok(Ok(()));
        }
        let call = connection.calls.get_mut(self.answered);
        let call = call.filter(|call| protocol::xid_of(&call.op, self.answered) == header.xid);
        let call = call.ok_or(Malformed("a reply is not for the oldest open request"))?;
        if [ErrorCode::SessionExpired as i32, ErrorCode::SessionMoved as i32].contains(&header.err) {
            return Ok(Err(Lost));
        }
        let answer = match header.err {
            0 => protocol::decode_answer(&call.op, &mut body)?,
            code => Answer::Error(code),
        };
        call.reply = Some(Reply { at, zxid: header.zxid, answer: answer.clone() });
        self.answered += 1;
        match call.op {
            Op::Ping => return Ok(Ok(())),
            _ if call.is_refused() => {}
            Op::Get { key, watch: true } => _ = client.watches_once.insert(key),
            Op::AddWatch(scope) => _ = client.watches_persistent.insert(scope),
            Op::Set { .. } | Op::Append(_) => client.shared.count_acknowledged_write(),
            _ => {}
        }
        client.seen_zxid = client.seen_zxid.max(header.zxid);
        self.answers.push(answer);
        Ok(Ok(()))
    }
}

impl Drop for Connected<'_> {
    fn drop(&mut self) {
        let shared = &self.client.shared;
        shared.history.lock().connections[self.index].closed = Some(shared.now());
    }
}
