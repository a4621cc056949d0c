"""Proves with CP-SAT that a model means what its program does, however many assignments there are."""
