//! zoo.cfg, myid and -D flags, parsed once into typed values.
