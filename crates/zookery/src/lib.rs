//! A coordination service on Raft that replaces Apache ZooKeeper.
