//! Zookery's gRPC transport between members.
