"""Holds the unrolling of a program to the stated limits."""

from isingc.errors import LimitError
from isingc.limits import MAX_CELL_CALLS, MAX_LOOP_PASSES, MAX_OPERATIONS, MAX_UNROLLED_ELEMENTS

_USE_ARRAYS = "work on whole arrays, as in `sum(w * x)` or `x[1:] != x[:-1]`"


class Budget:
    def __init__(self) -> None:
        self._passes = 0
        self._calls = 0
        self._operations = 0
        self._elements = 0

    def loop(self, passes: int, times: int) -> None:
        """Counts a loop as it starts. If it is sure to run `times` times, too many are refused at the first."""
        self._passes += passes
        if max(self._passes, passes * times) > MAX_LOOP_PASSES:
            raise LimitError(f"the loops of a program may make at most {MAX_LOOP_PASSES:,} passes", hint=_USE_ARRAYS)

    def call(self) -> None:
        self._calls += 1
        if self._calls > MAX_CELL_CALLS:
            raise LimitError(f"a program may call cells at most {MAX_CELL_CALLS:,} times", hint=_USE_ARRAYS)

    def operation(self, size: int) -> None:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            raise LimitError(f"a program may unroll to at most {MAX_OPERATIONS:,} operations", hint=_USE_ARRAYS)
        self._elements += size
        if self._elements > MAX_UNROLLED_ELEMENTS:
            raise LimitError(
                f"the arrays that a program computes may have at most {MAX_UNROLLED_ELEMENTS:,} elements in all",
                hint="move what does not change out of its loop",
            )
