"""`Model`, expressions and the built-in functions. Text and Python both build programs through these."""
