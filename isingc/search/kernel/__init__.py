"""The inner loops of the local search.

They are plain Python, in the subset that numba compiles. `engine.py` runs a little work as it stands, and compiles the
rest; both ways give the same result. Nothing here allocates, or imports numba.
"""
