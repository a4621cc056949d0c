"""How the annealers' inner loops are compiled. Only modules that are imported on demand may import this one."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from isingc.hardware.search.annealing import EXPONENTIALS

Function = TypeVar("Function", bound=Callable[..., Any])

# The loops allocate nothing, so they need no reference counts. No flag here lets the compiler round differently.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "fastmath": {"nnan", "ninf", "nsz"}}
_INTERNAL = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Called from Python, and cached on disk if there is anywhere to write."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inner(function: Function) -> Function:
    return cast(Function, numba.njit(**_INTERNAL)(function))


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL)(function))


@inlined
def below(state: NDArray[np.uint64], bound: int) -> int:
    """A random number in 0..bound-1, from Marsaglia's xorshift."""
    bits = state[0]
    bits ^= bits << np.uint64(13)
    bits ^= bits >> np.uint64(7)
    bits ^= bits << np.uint64(17)
    state[0] = bits
    return int(np.int64((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))


@inlined
def exponential(state: NDArray[np.uint64]) -> Any:
    return EXPONENTIALS[below(state, len(EXPONENTIALS))]
