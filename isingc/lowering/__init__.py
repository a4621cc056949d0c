"""From the array IR to a circuit. Constants are folded and equal gates shared here: recurrences need that early."""
