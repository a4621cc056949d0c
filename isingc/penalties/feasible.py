"""One feasible assignment of a program, which bounds its optimum from above."""

from weakref import WeakKeyDictionary

from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.search.guessing import glance, improve

_FOUND: WeakKeyDictionary[Program, Array | None] = WeakKeyDictionary()
_IMPROVED: WeakKeyDictionary[Program, Array] = WeakKeyDictionary()


def find_feasible(program: Program) -> Array | None:
    """Its levels, or None if a short search finds none. The search runs once, however many models are weighed."""
    if program not in _FOUND:
        _FOUND[program] = glance(program)
    return _FOUND[program]


def find_good_feasible(program: Program) -> Array | None:
    """The same after a longer search, which also runs once."""
    if program not in _IMPROVED and (levels := find_feasible(program)) is not None:
        _IMPROVED[program] = improve(program, levels)
    return _IMPROVED.get(program)
