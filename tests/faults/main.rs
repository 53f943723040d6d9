//! Real ensembles under faults and changes of membership.
