"""Random numbers that are the same in Python and in compiled code."""

from isingc.search.kernel.layout import Walker, inlined

# With this multiplier a, a * 2**32 - 1 is a safe prime, so the period is about 2**62. No product overflows int64.
_MULTIPLIER = 2_083_801_278
SEEDS = 2**62  # a state is above 0 and below this


@inlined
def _draw(w: Walker) -> int:
    """31 bits from Marsaglia's multiply-with-carry generator."""
    run = w.run[0]
    state: int = _MULTIPLIER * (run.random & 0xFFFFFFFF) + (run.random >> 32)
    run.random = state
    return state & 0x7FFFFFFF


@inlined
def below(w: Walker, bound: int) -> int:
    return (_draw(w) * bound) >> 31


@inlined
def uniform(w: Walker) -> float:
    """Strictly between 0 and 1."""
    return (_draw(w) + 0.5) * 2.0**-31
