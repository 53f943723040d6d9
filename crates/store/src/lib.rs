//! Zookery's Raft storage: log segments, metadata and snapshot files.
