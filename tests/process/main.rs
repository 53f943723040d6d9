//! The `zookery` command, as its users and their clients meet it.
