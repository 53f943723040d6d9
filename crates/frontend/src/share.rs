//! How many requests a connection may have in flight. Everyone else's write waits for those in the log before it.

use std::time::Duration;

use tokio::time::Instant;

use crate::limits;

pub struct Share {
    pub requests: usize,
    /// The zxid of the connection's next write, if nobody else's comes first. Absent if it had nothing more pending.
    next_zxid: Option<i64>,
    met_other_at: Option<Instant>,
}

impl Default for Share {
    fn default() -> Self {
        Share { requests: limits::PENDING_REQUESTS, next_zxid: None, met_other_at: None }
    }
}

impl Share {
    #[inline]
    pub fn note_write(&mut self, zxid: i64, now: Instant, latency: Duration, is_followed: bool) {
        if self.next_zxid.is_some_and(|next| next != zxid) {
            self.met_other_at = Some(now);
        }
        self.next_zxid = is_followed.then_some(zxid + 1);
        self.requests = match self.met_other_at.is_some_and(|at| now < at + limits::SHARING_TIME) {
            // On a slow disk or link, writes wait for that and not for each other, and only depth keeps up their rate.
            true => (latency.as_millis() as usize * limits::SHARED_WRITES_PER_MS)
                .clamp(limits::SHARED_PENDING_REQUESTS, limits::PENDING_REQUESTS),
            false => limits::PENDING_REQUESTS,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each write is its zxid, the ms at which it is answered, its latency in ms, and whether another is behind it.
    fn requests_after(writes: &[(i64, u64, u64, bool)]) -> usize {
        let (mut share, start) = (Share::default(), Instant::now());
        for &(zxid, at, latency, is_followed) in writes {
            share.note_write(zxid, start + Duration::from_millis(at), Duration::from_millis(latency), is_followed);
        }
        share.requests
    }

    #[test]
    fn a_lone_writer_has_the_whole_depth() {
        assert_eq!(requests_after(&[(5, 0, 1, true), (6, 0, 1, true)]), 512);
        assert_eq!(requests_after(&[(5, 0, 1, false), (9, 1, 1, true)]), 512);
    }

    #[test]
    fn it_makes_room_for_a_second_after_another_write_comes_between_its_own() {
        assert_eq!(requests_after(&[(5, 0, 1, true), (7, 0, 1, true), (8, 999, 1, true)]), 128);
        assert_eq!(requests_after(&[(5, 0, 1, true), (7, 0, 1, true), (8, 1000, 1, true)]), 512);
    }

    #[test]
    fn slow_rounds_give_the_depth_back() {
        assert_eq!(requests_after(&[(5, 0, 5, true), (7, 0, 5, true)]), 320);
        assert_eq!(requests_after(&[(5, 0, 10, true), (7, 0, 10, true)]), 512);
    }
}
