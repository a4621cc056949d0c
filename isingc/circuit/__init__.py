"""The second IR: bits, the gates that define them and the constraints on them, one sparse row per element."""
