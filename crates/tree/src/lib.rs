//! Zookery's deterministic state machine: znodes, sessions, ACLs and quotas.
