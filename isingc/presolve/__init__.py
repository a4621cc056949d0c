"""Program to program: a smaller one with the same feasible assignments, before any bit is allocated."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from isingc.context import Log
from isingc.ir.interpreter import run_ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, schedule
from isingc.ir.ops import Variable
from isingc.ir.postsolve import DERIVED
from isingc.ir.program import Program
from isingc.presolve.rewrite import rewrite
from isingc.presolve.rules import ELIMINATORS, PROPAGATORS, Rule
from isingc.presolve.state import State

__all__ = ["Presolved", "presolve"]

_LONGEST_ROW = 31  # a longer row stays a requirement, which the compiler may split into partial sums to save couplers


@dataclass(frozen=True, eq=False)
class Presolved:
    """A program whose feasible assignments match those of its source one to one, with the same objective and outputs.

    Attributes:
        program: An ordinary program. It is the source itself if no rule found anything.
        log: For each rule that fired, how many bounds, rows or variables it changed.
    """

    program: Program
    log: Log

    def reduce(self, levels: Array) -> Array:
        """This program's levels for each column of the source's. Only an infeasible assignment can be changed by it."""
        return self.program.from_source(levels)

    def restore(self, levels: Array) -> Array:
        """The source's levels for each column of this program's."""
        program, postsolve, batch = self.program, self.program.postsolve, levels.shape[1]
        if postsolve is None:
            return levels
        ranged, derived = postsolve.ranged, postsolve.derived
        restored = np.zeros((len(ranged) + len(derived), batch), np.int64)
        restored[postsolve.entries[ranged]] = postsolve.options(ranged[:, None], levels[ranged])[1]
        if len(derived):
            order = schedule([program.outputs[DERIVED]])
            values: dict[Op, Numbers] = {
                each: each.at(levels[program.spans[each.name]].reshape(*each.shape, batch))
                for each in order
                if isinstance(each, Variable)
            }
            run_ops(order, values)
            lows, steps = (part[derived, None] for part in postsolve.source.grids)
            restored[derived] = ((values[order[-1]] - lows) * steps.reciprocal()).floor().data
        return restored


def presolve(
    program: Program,
    *,
    kept_variables: Collection[str] = (),
    kept_requirements: Collection[str] = (),
    longest_row: float = _LONGEST_ROW,
) -> Presolved:
    """Removes the values that no feasible assignment takes, and the variables that follow from others.

    Args:
        program: The source.
        kept_variables: Names of variables whose ranges may shrink, but which must not be replaced.
        kept_requirements: Names of requirements that must stay as they are, and from which nothing may be concluded.
        longest_row: The most bits that become one category.

    Raises:
        InfeasibleError: Some element has no value left.
    """
    log = Log()
    if program.postsolve:  # it is the source now, whatever it was made from
        program = replace(
            program, outputs={name: program.outputs[name] for name in program.source.outputs}, postsolve=None
        )
    if not program.variables or not (program.requirements or program.has_domains):
        return Presolved(program, log)
    state = State(program, kept_variables, kept_requirements, longest_row)
    while state.spend(len(state.domains.lo)):
        for rule in PROPAGATORS:
            if changes := rule(state):
                log.note(_name_of(rule), changes)
                break
        else:
            break
    for rule in ELIMINATORS:
        log.note(_name_of(rule), rule(state))
    return Presolved(rewrite(state), log)


def _name_of(rule: Rule) -> str:
    return "presolve: " + rule.__name__.replace("one_hot", "one-hot").replace("_", " ")
