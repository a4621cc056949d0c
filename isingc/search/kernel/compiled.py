"""`walk`, compiled. Importing this module imports numba; the first call compiles, unless the result is on disk."""

import hashlib
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from isingc.search.kernel import layout, walking

# The loops allocate nothing, so they need no reference counts. Floats round exactly as they do in Python.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

for _function in (*layout.INLINED, walking.walk):
    register_jitable(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(_function)


def _walk(w: layout.Walker, until: int) -> bool:
    return walking.walk(w, until)


# numba's cache watches only the file of the outermost function, so the name of that carries a digest of them all.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_walk.__qualname__ = f"walk_{hashlib.sha256(_SOURCES).hexdigest()[:16]}"

try:
    walk = numba.njit(cache=True, nogil=True, **_OPTIONS)(_walk)
except RuntimeError:  # there is nowhere to write the cache
    walk = numba.njit(nogil=True, **_OPTIONS)(_walk)


def awaits_caching() -> bool:
    """Whether there is a cache, and the loops are not in it yet."""
    folder = walk.stats.cache_path
    return folder is not None and not any(Path(folder).glob(f"*{_walk.__qualname__}*.nbc"))


def load() -> None:
    """From the cache, or else by compiling."""
    empty = layout.Walker(*(np.zeros(0, kind) for kind in layout.TYPES))
    walk.compile((numba.typeof(empty), numba.int64))
