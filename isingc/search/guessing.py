"""A look for any feasible assignment, short enough for the compiler: a few milliseconds, and never numba."""

from dataclasses import replace

import numpy as np

from isingc.flat import flatten
from isingc.hardware.search.problem import Clock
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.ir.ops import MatMul
from isingc.ir.program import Program
from isingc.search.groups import draw_levels, find_groups, make_whole
from isingc.search.landscape import lay_out
from isingc.search.portfolio import draw_seed
from isingc.search.runs import Run, perform
from isingc.search.searcher import DESCENT

_MOST_GUESSES, _GUESSING_ELEMENTS = 1_024, 1_000_000  # guesses run as one batch, and so are far cheaper than moves
_MOST_ELEMENTS, _MOST_OPS = 100_000, 2_000  # of the arrays that are flattened
_WORK = 25_000  # of the descent: about 300 moves
_LEAST_EVALUATIONS = 4  # that the descent's work must be worth


def glance(program: Program) -> Array | None:
    """The best feasible one of some guesses and a short descent from the nearest, or None. It is always the same."""
    rng, (first, counts) = np.random.default_rng(0), program.level_ranges
    if not (counts > 1).any():
        return None
    program = replace(program, outputs={}, preferences=())
    count = min(max(_GUESSING_ELEMENTS // _count_elements(program), 4), _MOST_GUESSES)
    searched = next(filter(_is_small, (program, replace(program, objective=None))), None)
    if searched is None:
        graph, groups, guesses = None, [], program.random_levels(rng, count)
    else:
        graph = flatten(searched)
        groups = find_groups(graph)[0]
        guesses = draw_levels(groups, graph, count, rng)
    # From all lowest to random, since packing is feasible at one end; and all highest, for covering.
    guesses = np.where(rng.random(guesses.shape) * (count - 2) < np.arange(count), guesses, first[:, None])
    guesses[:, -1] = first + counts - 1
    best, is_feasible = _best_of(program, guesses if graph is None else make_whole(groups, graph, guesses, rng))
    if (
        graph is not None
        and (8 * len(graph) + len(graph.arguments.coef) + len(graph.constraints.sums.coef)) * _LEAST_EVALUATIONS
        <= _WORK
    ):
        landscape = lay_out(graph)
        if landscape.movers:
            found = perform(landscape, Run(DESCENT, best, _WORK, draw_seed(rng)), Clock(), is_compiled=False)
            best, is_feasible = _best_of(program, np.column_stack([best, found.levels]))
    return best if is_feasible else None


def _best_of(program: Program, levels: Array) -> tuple[Array, bool]:
    outcome = run(program, levels)
    best = np.lexsort([outcome.energy, outcome.violated.sum(0)])[0]
    return levels[:, best], bool(outcome.feasible[best])


def _count_elements(program: Program) -> int:
    return max(1, sum(op.size for op in program.ops))


def _is_small(program: Program) -> bool:
    terms = sum(op.size * op.operands[0].shape[1] for op in program.ops if isinstance(op, MatMul))
    return len(program.ops) <= _MOST_OPS and _count_elements(program) + terms <= _MOST_ELEMENTS
