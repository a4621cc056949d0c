"""Arrays that a program loads, and samples that were drawn elsewhere."""
