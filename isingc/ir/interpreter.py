"""The reference interpreter: the meaning of a program, for a batch of assignments at once."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, blamed_on, constant, evaluated, loose_constant
from isingc.ir.program import Condition, Program

_ELEMENTS_PER_PASS = 2**24  # bounds the memory of one pass, whatever the batch


def run_ops(order: Sequence[Op], values: dict[Op, Numbers], exact: Container[Op] | None = None) -> None:
    """Adds the value of each op that `values` lacks. Given `exact`, constants outside it may be floats."""
    for op in order:
        if op in values:
            continue
        if op.is_constant:
            values[op] = constant(op) if exact is None or op in exact else loose_constant(op)
        elif op.rounds and op.operands[0].is_inexact:
            from isingc.ir.true_values import decide  # it loads Arb, which most programs never need

            values[op] = decide(op, values)
        else:
            values[op] = evaluated(op, [values[operand] for operand in op.operands])


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a program makes of a batch of assignments. The batch is the last axis throughout."""

    objective: Array  # in the user's sense; 0 without one
    energy: Array  # the objective, negated for `maximize`
    violated: Array  # one row per element of each requirement, True where it fails
    missed: Array  # the same for preferences
    outputs: dict[str, Array]

    @property
    def feasible(self) -> Array:
        """For each assignment, whether every requirement holds."""
        return np.asarray(~self.violated.any(axis=0))


def run(program: Program, levels: Array) -> Outcome:
    """Runs the assignments in the columns of `levels`."""
    step = max(1, _ELEMENTS_PER_PASS // max(1, sum(op.size for op in program.ops if not op.is_constant)))
    if levels.shape[1] <= step:
        return _run(program, levels)
    parts = [_run(program, levels[:, start : start + step]) for start in range(0, levels.shape[1], step)]

    def joined(name: str) -> Array:
        return np.concatenate([getattr(part, name) for part in parts], axis=-1)

    outputs = {name: np.concatenate([part.outputs[name] for part in parts], axis=-1) for name in program.outputs}
    return Outcome(joined("objective"), joined("energy"), joined("violated"), joined("missed"), outputs)


def _run(program: Program, levels: Array) -> Outcome:
    return outcome_of(program, trace(program, levels, set(program.roots)), levels.shape[1])


def trace(program: Program, levels: Array, kept: Container[Op] | None = None) -> dict[Op, Numbers]:
    """The value of every op. Given `kept`, the others are dropped once used, so that the work stays in cache."""
    batch = levels.shape[1]
    values: dict[Op, Numbers] = {
        variable: variable.at(levels[program.spans[variable.name]].reshape(*variable.shape, batch))
        for variable in program.variables
    }
    retraced: set[Op] = set()  # a close decision goes back to these
    for op in program.ops:
        run_ops((op,), values, program.exact)
        if op.is_inexact and op in program.exact:
            retraced.update(operand for operand in op.operands if not operand.is_inexact)
        for used in program.last_uses.get(op, ()):
            if kept is not None and used not in kept and used not in retraced:
                del values[used]
    return values


def outcome_of(program: Program, values: Mapping[Op, Numbers], batch: int) -> Outcome:
    """The verdicts on a batch, from the values of the program's roots."""

    def whole(op: Op, data: Array) -> Array:
        return np.broadcast_to(data, (*op.shape, batch))

    def plain(op: Op) -> Array:
        with blamed_on(op.loc):
            return whole(op, values[op].plain())

    def failures(conditions: Sequence[Condition]) -> Array:
        rows = [whole(c.holds, values[c.holds].data == 0).reshape(c.holds.size, batch) for c in conditions]
        return np.concatenate(rows) if rows else np.zeros((0, batch), bool)

    objective = plain(program.objective) if program.objective else np.zeros(batch, int)
    with blamed_on(program.objective.loc if program.objective else None):
        energy = Numbers(objective).floats() if objective.dtype == object else objective.astype(np.float64)
    return Outcome(
        objective=objective,
        energy=-energy if program.maximize else energy,
        violated=failures(program.requirements),
        missed=failures(program.preferences),
        outputs={name: plain(op) for name, op in program.outputs.items()},
    )
