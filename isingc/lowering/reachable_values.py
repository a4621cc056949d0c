"""The values that ops can reach, for checks and tables while a model is being built."""

import math

import numpy as np

from isingc.circuit.affine import Affine
from isingc.context import Context, Options
from isingc.ir.interpreter import run_ops
from isingc.ir.numbers import Numbers
from isingc.ir.op import Op, schedule
from isingc.ir.ops import Variable
from isingc.ir.program import Condition, Program
from isingc.limits import MAX_TABLE_ROWS
from isingc.lowering.lower import Lowering
from isingc.lowering.tables import value_set

_MOST_INTERPRETED = 2**24  # elements, over all assignments
_MOST_LISTED_ELEMENTS = 4_096  # each takes about a millisecond


def _program(roots: list[Op]) -> Program:
    variables = tuple(op for op in schedule(roots) if isinstance(op, Variable))
    # As requirements, the roots are lowered exactly and to plain bits.
    return Program(variables, tuple(Condition("", root, root.loc) for root in roots))


def _every_assignment(program: Program, roots: list[Op]) -> Numbers | None:
    """The roots' elements (rows) under each assignment (columns), if those are few."""
    counts = program.level_ranges[1][:64].tolist()
    total = math.prod(counts)
    if len(counts) > 32 or total > MAX_TABLE_ROWS or total * sum(op.size for op in program.ops) > _MOST_INTERPRETED:
        return None
    levels = iter(np.indices(counts).reshape(len(counts), total))
    values: dict[Op, Numbers] = {
        variable: variable.at(np.array([next(levels) for _ in range(variable.size)]).reshape(*variable.shape, total))
        for variable in program.variables
    }
    run_ops(program.ops, values)
    flat = [values[root].reshape(root.size, values[root].shape[-1]) for root in roots]
    return Numbers.concatenate([each.moved(lambda data: np.broadcast_to(data, (len(data), total))) for each in flat])


def _lowered(program: Program, roots: list[Op]) -> tuple[Lowering, Affine]:
    walls = {variable.name: "domain-wall" for variable in program.variables if 2 < variable.count <= 64}
    lowering = Lowering(program, Context(Options(encodings=walls)))
    lowering.builder.reach.max_rows = MAX_TABLE_ROWS
    return lowering, Affine.concatenate([lowering.forms(root) for root in roots])


def joint_values(roots: list[Op]) -> Numbers | None:
    """Distinct rows that hold every combination of the roots' elements that can occur; None if there are too many."""
    program = _program(roots)
    values = _every_assignment(program, roots)
    if values is None:
        lowering, forms = _lowered(program, roots)
        states = lowering.builder.reach.states(forms.cols)
        values = _independently(lowering, forms) if states is None else forms.on(*states)
    if values is None:
        return None
    rows = sorted({tuple(column) for column in values.data.T.tolist()})
    return Numbers(np.array(rows, values.data.dtype), values.den)


def _independently(lowering: Lowering, forms: Affine) -> Numbers | None:
    values = Numbers(np.zeros((0, 1), np.int64))
    for row in range(len(forms)):
        own = value_set(lowering.builder, forms.row(row), MAX_TABLE_ROWS // values.shape[1])
        if own is None:
            return None
        earlier, latest = np.divmod(np.arange(values.shape[1] * own.shape[0]), own.shape[0])
        values = Numbers.concatenate([values[:, earlier], own[None, latest]])
    return values


def element_values(root: Op) -> Numbers | None:
    """Every value that any element can take, or None if they cannot be listed."""
    program = _program([root])
    values = _every_assignment(program, [root])
    if values is not None or root.size > _MOST_LISTED_ELEMENTS:
        return values
    lowering, forms = _lowered(program, [root])
    listed = [value_set(lowering.builder, forms.row(row), MAX_TABLE_ROWS) for row in range(len(forms))]
    return None if None in listed else Numbers.concatenate([each for each in listed if each is not None])
