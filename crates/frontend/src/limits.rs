//! Every bound on what a client can make a member hold or do. docs/limits.md lists them for users.

use std::time::Duration;

/// Past any of these four, or its share of the first, a connection is not read until it has drained.
pub const PENDING_REQUESTS: usize = 512;
pub const PENDING_BYTES: usize = 4 << 20;
/// A queued read's reply cannot be held back, so this bounds how far output can overshoot.
pub const PENDING_READS: usize = 64;
pub const UNSENT_BYTES: usize = 1 << 20;

/// For this long after another's write has come between its own, a connection may have pending only as many requests
/// as this rate gives during the latency of its last write, though no fewer than this.
pub const SHARING_TIME: Duration = Duration::from_secs(1);
pub const SHARED_WRITES_PER_MS: usize = 64;
pub const SHARED_PENDING_REQUESTS: usize = 128;

/// Requests served under one hold of the tree's lock.
pub const BATCH_REQUESTS: usize = 256;

/// Past any of these, a connection is closed.
pub const HANDSHAKE_BYTES: usize = 4096;
pub const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
pub const UNSENT_EVENT_BYTES: usize = 64 << 20;
pub const WATCH_BYTES: usize = 256 << 20;
pub const ALL_WATCH_BYTES: usize = 4 << 30;
/// Unsent replies and unfinished requests over all connections. The largest holders go first.
pub const ALL_BUFFER_BYTES: usize = 1 << 30;
/// How long a connection that is closing may take to read its last replies.
pub const FAREWELL_TIME: Duration = Duration::from_secs(2);

/// Past these, the request fails.
pub const MULTI_READ_BYTES: usize = 64 << 20;
/// Each may walk the subtree that its quota covers.
pub const MULTI_READ_QUOTAS: usize = 4;
pub const IDENTITIES: usize = 64;
pub const USER_NAME_BYTES: usize = 1024;

/// Further steps of SASL exchanges wait their turn.
pub const SASL_STEPS_AT_ONCE: usize = 4;

/// Further lines of the audit log are counted, and the count is written in their place.
pub const AUDIT_QUEUE_BYTES: usize = 64 << 20;
/// How long a member that is stopping waits for them to be written.
pub const AUDIT_DRAIN_TIME: Duration = Duration::from_secs(2);

/// Clients never get these, or they could keep the log from opening its next file.
pub const RESERVED_DESCRIPTORS: u64 = 512;

/// A request for changes is answered after this long, or at about this size.
pub const FEED_WAIT: Duration = Duration::from_secs(1);
pub const FEED_BATCH_BYTES: usize = 512 << 10;
/// A larger listing of a subtree is refused. Further listings wait their turn.
pub const LISTING_BYTES: usize = 512 << 20;
pub const LISTINGS_AT_ONCE: usize = 2;
