"""A rising function of a fixed-point value, held between two staircases that close in where solutions fall."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from isingc.exact.fixed_point import Fixed, scale_for
from isingc.flat.graph import FLOAT_ERROR
from isingc.ir.numbers import Array

_EVEN_STEPS = 32  # where the argument's values are too many to list


class Bracket:
    """`value` can always be the function's true value, rounded. It can be others too, until `refine` rules them out."""

    def __init__(
        self,
        model: Any,
        function: Callable[[Array], Array],
        x: Fixed,
        ends: tuple[float, float],
        bits: int,
        points: Iterable[int],
    ) -> None:
        """`ends` bound the function's value, and `points` are the values of `x.expr`, if they are known."""
        self._model, self._function, self._x, self._ends = model, function, x, ends
        self._scale = scale_for(max(-ends[0], ends[1]), bits)
        lo, hi = math.floor(ends[0] * self._scale), math.ceil(ends[1] * self._scale)
        self.value = Fixed(model.new_int_var(lo, hi, ""), lo, hi, self._scale, 1 / self._scale)
        firsts = lasts = sorted(points)
        if not firsts:
            firsts = sorted({x.lo + (x.hi - x.lo) * step // _EVEN_STEPS for step in range(_EVEN_STEPS)})
            lasts = [*(first - 1 for first in firsts[1:]), x.hi]
        self._cuts = {first: self._add_cut(first) for first in firsts[1:]}
        reached = list(self._cuts.values())
        for earlier, later in pairwise(reached):
            model.add_implication(later, earlier)
        floors, ceilings = self._bound(firsts, -1), self._bound(lasts, 1)
        for steps, sign in ((floors, 1), (ceilings, -1)):
            staircase = cp_model.LinearExpr.weighted_sum(reached, np.diff(steps).tolist()) + steps[0]
            model.add(sign * (self.value.expr - staircase) >= 0)

    def _add_cut(self, cut: int) -> Any:
        is_reached = self._model.new_bool_var("")
        self._model.add(self._x.expr >= cut).only_enforce_if(is_reached)
        self._model.add(self._x.expr < cut).only_enforce_if(~is_reached)
        return is_reached

    def _bound(self, points: list[int], side: int) -> list[int]:
        """What the rounded value is at least (side -1) or at most (side 1), at each of these values of `x.expr`."""
        with np.errstate(all="ignore"):
            values = self._function(np.array(points, float) / self._x.scale + side * self._x.error)
        values = np.where(np.isnan(values), self._ends[side > 0], values).clip(*self._ends)
        values = (values + side * FLOAT_ERROR * np.abs(values)) * self._scale
        return [int(each) for each in (np.ceil(values) if side > 0 else np.floor(values))]

    def refine(self, solver: Any) -> None:
        """Makes the staircases meet at the solver's solution."""
        point, model, value = solver.value(self._x.expr), self._model, self.value.expr
        for cut in (point, point + 1):
            if self._x.lo < cut <= self._x.hi:
                self._cuts[cut] = is_reached = self._cuts[cut] if cut in self._cuts else self._add_cut(cut)
                model.add(value >= self._bound([cut], -1)[0]).only_enforce_if(is_reached)
                model.add(value <= self._bound([cut - 1], 1)[0]).only_enforce_if(~is_reached)
