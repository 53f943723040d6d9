//! One member of a Zookery ensemble: the tree, kept in step by Raft.
