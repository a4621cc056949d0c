"""Runs a sampler on a compiled model, then repairs and polishes what it returns."""
