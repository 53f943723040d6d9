//! Compares the members' trees.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep, timeout};
use zookery_peer::Network;

use crate::check::{Guarantee, Violation};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(60);

/// Nothing if the member is down or silent.
pub async fn four_letter_word(network: &dyn Network, address: &str, word: &str) -> Option<String> {
    let exchange = async {
        let (mut link, mut answer) = (network.dial(address).await?, String::new());
        link.write_all(word.as_bytes()).await?;
        link.flush().await?;
        link.read_to_string(&mut answer).await.map(|_| answer)
    };
    timeout(ANSWER_TIMEOUT, exchange).await.ok()?.ok()
}

/// Waits until all these members are at one zxid, and compares their digests. `hash` must be whitelisted.
pub async fn digests_agree(network: Arc<dyn Network>, addresses: &[String]) -> Result<(), Violation> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let mut answers = Vec::new();
        for address in addresses {
            answers.push(four_letter_word(&*network, address, "hash").await.unwrap_or_default());
        }
        let problem = match compare(&answers) {
            Comparison::Same => return Ok(()),
            Comparison::Different => "members hold different trees at one zxid",
            Comparison::TooEarly if Instant::now() > deadline => "the members never reached one zxid",
            Comparison::TooEarly => {
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let lines = addresses.iter().zip(&answers).map(|(address, answer)| format!("{address}: {:?}", answer.trim()));
        return Err(Violation::new(Guarantee::Agreement, problem, lines));
    }
}

#[derive(Debug, PartialEq)]
enum Comparison {
    Same,
    Different,
    TooEarly,
}

fn compare(answers: &[String]) -> Comparison {
    let mut states: Vec<_> = answers.iter().filter_map(|answer| answer.split_once(": ")).collect();
    let have_all_answered = states.len() == answers.len();
    states.sort();
    states.dedup();
    match states.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        true => Comparison::Different,
        false if have_all_answered && states.len() == 1 => Comparison::Same,
        false => Comparison::TooEarly,
    }
}

#[test]
fn only_equal_digests_from_everyone_agree() {
    let compare = |answers: [&str; 3]| compare(&answers.map(String::from));
    assert_eq!(compare(["a: 1", "a: 1", "a: 1"]), Comparison::Same);
    assert_eq!(compare(["a: 1", "b: 3", "a: 2"]), Comparison::Different);
    assert_eq!(compare(["a: 1", "a: 1", "9: 2"]), Comparison::TooEarly);
    assert_eq!(compare(["a: 1", "a: 1", ""]), Comparison::TooEarly);
}
