"""One feasible assignment of a program, which bounds its optimum from above."""

from weakref import WeakKeyDictionary

from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.search.guessing import glance

_FOUND: WeakKeyDictionary[Program, Array | None] = WeakKeyDictionary()


def find_feasible(program: Program) -> Array | None:
    """Its levels, or None if a short search finds none. The search runs once, however many models are weighed."""
    if program not in _FOUND:
        _FOUND[program] = glance(program)
    return _FOUND[program]
