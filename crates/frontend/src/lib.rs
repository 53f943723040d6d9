//! Zookery's client port: handshake, reply order, watches and four-letter words.
