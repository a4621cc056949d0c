"""Which line of the user's program is running."""

import functools
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import ParamSpec, TypeVar

from isingc.errors import IsingcError, Location

P = ParamSpec("P")
R = TypeVar("R")

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_OWN_FILES: set[str] = set()  # those of the package that have been met

# A front end that runs its own text sets this; otherwise the place is the nearest Python frame outside the package.
current_location: ContextVar[Location | None] = ContextVar("current_location", default=None)
# Text sets this within a `where` or a chain of logic, so that a constant out of range waits for the guards' verdict.
may_be_guarded: ContextVar[bool] = ContextVar("may_be_guarded", default=False)
_current_cell: ContextVar[str] = ContextVar("current_cell", default="")
# One Location for each line of Python that has built something: a loop would otherwise keep a copy for each pass.
_PYTHON_LINES: dict[tuple[str, int, str], Location] = {}


def here(depth: int = 1) -> Location | None:
    """The line of the user's program that is running. The search for it starts `depth` calls up."""
    loc = current_location.get()
    if loc is not None:
        return loc
    frame: FrameType | None = sys._getframe(depth)
    while frame is not None:
        file = frame.f_code.co_filename
        if file not in _OWN_FILES:
            key = file, frame.f_lineno, _current_cell.get()
            if (loc := _PYTHON_LINES.get(key)) is not None:
                return loc
            if not file.startswith(_PACKAGE):
                return _PYTHON_LINES.setdefault(key, Location(file, key[1], cell=key[2]))
            _OWN_FILES.add(file)
        frame = frame.f_back
    return None


@contextmanager
def placed_at(loc: Location | None) -> Iterator[None]:
    """For ops that are built later on behalf of a line of the program."""
    token = current_location.set(loc)
    try:
        yield
    finally:
        current_location.reset(token)


def located(function: Callable[P, R]) -> Callable[P, R]:
    """Points the function's errors at the line that called it."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except IsingcError as error:
            error.loc = error.loc or here()
            raise

    return wrapper


def cell(function: Callable[P, R]) -> Callable[P, R]:
    """Marks a Python function as a cell, so that the report adds up what its calls cost."""

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        token = _current_cell.set(function.__name__)
        try:
            return function(*args, **kwargs)
        finally:
            _current_cell.reset(token)

    return wrapper


@contextmanager
def uncollected() -> Iterator[None]:
    """Pauses the cycle collector. What a model builds stays in use, so searching it only doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
