"""A look for any feasible assignment, short enough for the compiler: a few milliseconds, and never numba.

Where a better one decides whether a model fits, `improve` looks for longer.
"""

from dataclasses import replace

import numpy as np

from isingc.clock import Clock
from isingc.flat import flatten
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.ir.ops import MatMul
from isingc.ir.program import Program
from isingc.search.groups import find_groups, make_whole
from isingc.search.landscape import lay_out
from isingc.search.portfolio import FOR_KNAPSACKS, draw_seed
from isingc.search.runs import Run, perform
from isingc.search.searcher import DESCENT

_FEWEST_GUESSES, _MOST_GUESSES, _GUESSING_ELEMENTS = 4, 32, 500_000
_MOST_CHEAP_GUESSES, _CHEAP_ELEMENTS = 1_024, 150_000  # so few cost little more than calling the ops at all
_MOST_TERMS, _MOST_WALKED_TERMS = 50_000, 5_000  # of a program that is flattened, and of one that gets a descent
_TERMS_PER_OP = 40  # flattening an op takes as long as this many terms, however small it is
_WORK = 10_000  # of the descent: about a hundred moves
_LONG_WORK_PER_PAIR, _MOST_LONG_WORK = 1_000, 1_500_000  # of `improve`, by pairs of entries: half a second at most


def glance(program: Program) -> Array | None:
    """The best feasible one of some guesses and a short descent from the nearest, or None. It is always the same."""
    rng, (first, counts) = np.random.default_rng(0), program.level_ranges
    if not (counts > 1).any():
        return None
    program = replace(program, outputs={}, preferences=())
    elements = sum(op.size for op in program.ops if not op.is_constant)
    count = min(max(_GUESSING_ELEMENTS // elements, _FEWEST_GUESSES), _MOST_GUESSES)
    searched = program if _count_terms(program) <= _MOST_WALKED_TERMS else replace(program, objective=None)
    terms = _count_terms(searched)
    graph = flatten(searched) if searched.roots and terms <= _MOST_TERMS else None
    groups = [] if graph is None else find_groups(graph)[0]
    if not any(group.is_distinct for group in groups):  # which would be made whole one guess at a time
        count = min(max(count, _CHEAP_ELEMENTS // elements), _MOST_CHEAP_GUESSES)
    # All lowest suits a packing, and all highest a covering. The rest go from sparse to random.
    guesses = program.random_levels(rng, count)
    is_drawn = rng.random(guesses.shape) < np.geomspace(1 / len(first), 1, count)
    guesses = np.where(is_drawn, guesses, first[:, None])
    guesses[:, 0], guesses[:, 1] = first, first + counts - 1
    best, is_feasible = _best_of(program, guesses if graph is None else make_whole(groups, graph, guesses, rng))
    if graph is not None and terms <= _MOST_WALKED_TERMS and (searched is program or not is_feasible):
        landscape = lay_out(graph)
        if landscape.movers:
            found = perform(landscape, Run(DESCENT, best, _WORK, draw_seed(rng)), Clock(), is_compiled=False)
            best, is_feasible = _best_of(program, np.column_stack([best, found.levels]))
    return best if is_feasible else None


def improve(program: Program, levels: Array) -> Array:
    """A feasible assignment that is no worse than this feasible one, from a longer run. It is always the same."""
    program = replace(program, outputs={}, preferences=())
    if _count_terms(program) > _MOST_WALKED_TERMS or not (landscape := lay_out(flatten(program))).movers:
        return levels
    work, seed = min(len(levels) ** 2 * _LONG_WORK_PER_PAIR, _MOST_LONG_WORK), draw_seed(np.random.default_rng(0))
    found = perform(landscape, Run(FOR_KNAPSACKS, levels, work, seed), Clock(), is_compiled=False)
    return _best_of(program, np.column_stack([levels, found.levels]))[0]


def _best_of(program: Program, levels: Array) -> tuple[Array, bool]:
    outcome = run(program, levels)
    best = np.lexsort([outcome.energy, outcome.violated.sum(0)])[0]
    return levels[:, best], bool(outcome.feasible[best])


def _count_terms(program: Program) -> int:
    """Roughly, in its flat form."""
    sizes = (
        op.size * (op.operands[0].shape[1] if isinstance(op, MatMul) else 1) for op in program.ops if not op.is_constant
    )
    return sum(size + _TERMS_PER_OP for size in sizes)
