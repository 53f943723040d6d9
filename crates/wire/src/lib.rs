//! ZooKeeper's records, opcodes and errors, to and from bytes.
