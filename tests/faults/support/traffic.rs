//! A client that keeps working in the background, and fails at the first error or lost connection.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;
use zookery_harness::request::{PING, create, set_if};
use zookery_harness::{Client, Member, in_time};
use zookery_wire::Request;

const WRITES_IN_FLIGHT: i32 = 8;

pub struct Traffic {
    rounds: watch::Receiver<i32>,
    task: JoinHandle<()>,
}

impl Traffic {
    /// Each write names the version that the one before it made, so one that is lost, doubled or late fails.
    pub async fn writes(member: &Member) -> Traffic {
        let mut client = member.client().await;
        let path = format!("/counter-{:x}", client.granted.session);
        client.call(create(&path, b"")).await.ok();
        Traffic::start(client, Duration::from_millis(2), move |round| {
            (round * WRITES_IN_FLIGHT..).take(WRITES_IN_FLIGHT as usize).map(|at| set_if(&path, b"", at)).collect()
        })
        .await
    }

    /// Sends nothing but `request`, often enough for any session.
    pub async fn repeating(client: Client, request: Request<'static>) -> Traffic {
        Traffic::start(client, Duration::from_millis(100), move |_| vec![request.clone()]).await
    }

    /// Pings at a third of its timeout, as stock clients do. It returns at once.
    pub fn idling(client: Client) -> Traffic {
        let pause = Duration::from_millis(client.granted.timeout_ms as u64 / 3);
        Traffic::spawn(client, pause, |_| vec![PING])
    }

    async fn start(
        client: Client,
        pause: Duration,
        requests: impl Fn(i32) -> Vec<Request<'static>> + Send + 'static,
    ) -> Traffic {
        let mut traffic = Traffic::spawn(client, pause, requests);
        traffic.goes_on().await;
        traffic
    }

    fn spawn(
        mut client: Client,
        pause: Duration,
        requests: impl Fn(i32) -> Vec<Request<'static>> + Send + 'static,
    ) -> Traffic {
        let (done, rounds) = watch::channel(0);
        let task = tokio::spawn(async move {
            for round in 0.. {
                let requests = requests(round);
                client.sender.send(&requests).await.expect("the connection stays open");
                for _ in requests {
                    client.receiver.reply().await.expect("the connection stays open").ok();
                }
                done.send_replace(round + 1);
                tokio::time::sleep(pause).await;
            }
        });
        Traffic { rounds, task }
    }

    /// Waits for the replies to requests that were sent after this call.
    pub async fn goes_on(&mut self) {
        let goal = *self.rounds.borrow() + 2;
        let reached = in_time("more replies", self.rounds.wait_for(|&rounds| rounds >= goal)).await;
        assert!(reached.is_ok(), "the background client met an error or lost its connection");
    }
}

impl Drop for Traffic {
    fn drop(&mut self) {
        self.task.abort();
    }
}
