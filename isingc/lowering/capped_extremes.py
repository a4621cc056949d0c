"""A cap on a maximum is a cap on each of its operands, and then the maximum needs no gate. `abs` is a maximum."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, item_rows
from isingc.ir import ops
from isingc.ir.demands import Demand
from isingc.ir.numbers import Numbers
from isingc.ir.op import Op, constant, flat_bounds, spread

_DIRECTIONS = {">=": 1, ">": 1, "<=": -1, "<": -1}


class Cap(NamedTuple):
    """A demand on `rest + factor * extreme` that holds just if it holds with each operand in the extreme's place."""

    demand: Demand
    rest: Op
    factor: Numbers
    extreme: ops.Extreme

    def open(self, lowered: Callable[[Op], Affine]) -> tuple[Demand, Affine, Numbers]:
        """The demand with a row for each operand, and those rows' forms and bounds."""
        demand, source = self.demand, self.extreme.operands[0]
        rows, width = demand.rows[:, 0], source.shape[-1]
        members = item_rows(spread(self.extreme.shape, demand.op.shape)[rows], width)
        others = np.repeat(spread(self.rest.shape, demand.op.shape)[rows], width)
        forms = lowered(self.rest)[others] + lowered(source)[members] * self.factor
        ends = (flat_bounds(source)[members] * self.factor).moved(np.sort)
        opened = demand._replace(elements=np.repeat(demand.elements, width))
        return opened, forms, flat_bounds(self.rest)[others] + ends


def find_cap(demand: Demand, is_read_once: Callable[[Op], bool]) -> Cap | None:
    """Only where that saves bits: nothing else needs the gate, and an unknown cap is not repeated more than twice."""
    op = demand.op
    if demand.relation not in _DIRECTIONS or demand.target or demand.rows.shape[1] > 1 or not isinstance(op, ops.Add):
        return None
    for rest, term in op.operands, op.operands[::-1]:
        extreme, factor = term, Numbers(1)
        while isinstance(extreme, ops.Multiply) and is_read_once(extreme):
            extreme, scale = sorted(extreme.operands, key=lambda each: each.is_constant)
            if not scale.is_constant or scale.shape:
                break
            factor = factor * constant(scale).reshape()
        else:
            if isinstance(extreme, ops.Extreme) and not extreme.is_constant and is_read_once(extreme):
                is_capped = (factor.data * _DIRECTIONS[demand.relation] < 0) == extreme.largest
                if is_capped and (rest.is_constant or extreme.operands[0].shape[-1] <= 2):
                    return Cap(demand, rest, factor, extreme)
    return None
