"""Constrained quadratic models, from LP files and from dimod."""
