"""The switch that gives a program's original: the same program with its roundings dropped."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

is_rounding: ContextVar[bool] = ContextVar("is_rounding", default=True)


@contextmanager
def unrounded() -> Iterator[None]:
    """Drops the roundings of whatever is built inside a `with` block, to give the original of a rounded model.

    `quantize` then returns its argument, `levels=` and `step=` have no effect, and a network is called as it was
    trained. `//`, `sign`, the grids of variables and the quantisers inside an ONNX file stay as they are.
    """
    token = is_rounding.set(False)
    try:
        yield
    finally:
        is_rounding.reset(token)
