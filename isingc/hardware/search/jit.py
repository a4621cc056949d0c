"""How the annealers' inner loops are compiled. Only modules that are imported on demand may import this one."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from isingc.hardware.search.annealing import EXPONENTIALS

Function = TypeVar("Function", bound=Callable[..., Any])

signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)
"""An unsigned index is not tested for being negative; a signed one keeps arithmetic with others in integers."""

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
    bits ^= bits << unsigned(13)
    bits ^= bits >> unsigned(7)
    bits ^= bits << unsigned(17)
    state[0] = bits
    return signed((bits >> unsigned(32)) * unsigned(bound) >> unsigned(32))


@inlined
def exponential(state: NDArray[np.uint64]) -> Any:
    return EXPONENTIALS[unsigned(below(state, len(EXPONENTIALS)))]
