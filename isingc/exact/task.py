"""One program to be settled, and how far the methods have got with it."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from isingc.clock import Clock
from isingc.flat import Graph, flatten
from isingc.flat.unary import Unary, tabulate_unary
from isingc.ir.interpreter import run
from isingc.ir.numbers import Array
from isingc.ir.program import Program
from isingc.presolve import presolve

_WIDE_GAP = 0.05
_NETWORK_TERMS, _NETWORK_FAN_IN = 500, 8


class Task:
    """Methods work on the presolved program, and minimise. A *cost* is the objective, negated for `maximize`.

    Only `offer` can set the best assignment, and it asks the interpreter about the user's own program.

    Raises:
        InfeasibleError: Presolve alone shows that no assignment is feasible.
    """

    def __init__(self, source: Program, clock: Clock, seed: int = 0, work: float | None = None) -> None:
        self.source, self.clock, self.seed = source, clock, seed
        self.work = work  # if given, CP-SAT runs on one thread for this much deterministic time
        self.presolved = presolve(source, longest_row=math.inf)
        self.program = self.presolved.program
        self.best: Array | None = None  # in the presolved program's levels
        self.cost: float = math.inf  # of the best; a Python integer if the objective is whole
        self.bound: float = -math.inf  # no feasible assignment costs less
        self.tolerance = 0.0  # the gap that rounding leaves; 0 if the bound was found in exact arithmetic
        self.method = ""  # that last raised the bound
        self.translation: Any = None  # CP-SAT's model, once a method has built it

    @cached_property
    def graph(self) -> Graph:
        return flatten(self.program)

    @cached_property
    def unary(self) -> Unary:
        return tabulate_unary(self.graph)

    @property
    def is_settled(self) -> bool:
        if self.best is None:
            return self.bound == math.inf
        return self.source.objective is None or self.cost <= self.bound or self.cost - self.bound <= self.tolerance

    @property
    def is_far(self) -> bool:
        """Whether the gap is so wide that a better assignment is likelier than a proof."""
        return self.best is None or self.cost - self.bound > _WIDE_GAP * abs(self.cost)

    @property
    def is_network(self) -> bool:
        """Whether wide sums feed nonlinear nodes. CP-SAT is slow to find anything there, and the search is not."""
        return len(self.graph.arguments.forms.cols) > max(_NETWORK_TERMS, _NETWORK_FAN_IN * len(self.graph.arguments))

    def offer(self, levels: Array) -> Array:
        """Keeps the best feasible column of `levels`, if it is the best so far. Returns what each column violates."""
        outcome = run(self.source, self.presolved.restore(levels))
        feasible = np.flatnonzero(outcome.feasible)
        if len(feasible):
            costs = (-outcome.objective if self.source.maximize else outcome.objective)[feasible]
            if (cost := costs[[costs.argmin()]].tolist()[0]) < self.cost:
                self.best, self.cost = levels[:, feasible[costs.argmin()]].copy(), cost
                assert self.bound <= cost, f"{self.method} gave a bound that a feasible assignment beats"
        return outcome.violated

    def raise_bound(self, method: str, bound: float, tolerance: float = 0.0) -> None:
        """`bound` holds for every feasible assignment that is better than the best."""
        if (bound := min(bound, self.cost)) > self.bound:
            self.bound, self.method = bound, method
        self.tolerance = max(self.tolerance, tolerance)
