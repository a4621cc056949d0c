"""isingc: an optimising compiler for Ising machines."""
