"""`walk`, compiled. Importing this module loads numba, and compiles the loops unless they are cached on disk."""

from typing import Any

import numba
from numba.extending import register_jitable

from isingc.search.kernel import layout, walking

# The loops allocate nothing, so they need no reference counts. Floats round exactly as they do in Python.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

for _function in layout.INLINED:
    register_jitable(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(_function)

try:
    walk = numba.njit(cache=True, nogil=True, **_OPTIONS)(walking.walk)
except RuntimeError:  # there is nowhere to write the cache
    walk = numba.njit(nogil=True, **_OPTIONS)(walking.walk)
