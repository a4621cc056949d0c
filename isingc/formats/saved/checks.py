"""That the parts of a saved model fit together. Compiled code does not check its indices, so this must."""

import numpy as np

from isingc.artifact import Artifact
from isingc.circuit.affine import Affine
from isingc.ir import ops
from isingc.ir.interpreter import trace
from isingc.ir.numbers import Array
from isingc.ir.op import Op, bounds, constant
from isingc.ir.program import Program

_KINDS = "bit", "spin", "int", "real", "choice"


def require(is_true: object, fault: str) -> None:
    if not is_true:
        raise ValueError(fault)


def is_within(values: Array, stop: int | Array) -> bool:
    return bool(((values >= 0) & (values < stop)).all())


def check_op(op: Op) -> None:
    require(all(type(length) is int and length >= 0 for length in op.shape), "an op has no valid shape")
    fits: object
    match op:
        case ops.Variable():
            fits = op.kind in _KINDS and op.size and op.step > 0 and 0 < op.count <= 2**53 and not op.operands
            if (domain := op.domain) is not None:
                fits = fits and domain.shape == (*op.shape, 2) and is_within(domain, op.count)
                fits = fits and (np.diff(domain) >= 0).all()
        case ops.Const():
            fits = op.data.shape == op.shape and not op.operands
        case ops.Gather():
            fits = op.index.shape == op.shape and is_within(op.index, sum(each.size for each in op.operands))
        case ops.Lookup():
            table, *indexes = op.operands
            last = sum(stride * (length - 1) for stride, length in zip(op.strides, op.lengths, strict=True))
            fits = (
                min(op.strides, default=0) >= 0 < min(op.lengths, default=1)
                and is_within(op.base, table.size - last)
                and all(is_within(pick, each.size) for pick, each in zip(op.picks, indexes, strict=True))
                and all(each.shape == op.shape for each in (op.base, *op.picks))
            )
        case ops.Table():
            fits = op.keys.shape == (op.operands[0].shape[0], sum(each.size for each in op.operands[1:]))
        case _:
            fits = len(op.operands) == (2 if isinstance(op, ops.Add | ops.Multiply | ops.MatMul | ops.Remainder) else 1)
    require(fits, "an op does not fit its operands")


def check_program(program: Program) -> None:
    declared = set(program.variables)
    require(all(isinstance(each, ops.Variable) for each in declared), "a variable is not one")
    require(len(program.spans) == len(program.variables), "two variables have one name")
    require(all(op in declared for op in program.ops if isinstance(op, ops.Variable)), "a variable is not declared")
    require(program.objective is None or not program.objective.shape, "the objective is not one number")
    for each in (*program.requirements, *program.preferences):
        require(len(each.rows) in (0, each.holds.size), "a condition does not have a name for each row")
    counts = {variable.name: variable.count for variable in program.variables}
    require(all(is_within(levels, counts[name]) for name, levels in program.held.items()), "a held value is wrong")
    levels = program.random_levels(np.random.default_rng(0), 2)
    for op, value in trace(program, levels).items():
        require(value.shape[:-1] == op.shape, "an op does not have the shape that it states")
    for root in program.roots:
        (constant if root.is_constant else bounds)(root)


def check_forms(forms: Affine, rows: int, bits: int) -> None:
    starts = forms.indptr
    require(starts.shape == (rows + 1,) and forms.const.shape == (rows,), "a matrix has the wrong number of rows")
    require(not starts[0] and (np.diff(starts) >= 0).all(), "the rows of a matrix overlap")
    require(forms.cols.shape == forms.coef.shape == (starts[-1],), "a matrix has the wrong number of entries")
    require(is_within(forms.cols, bits), "it names a bit that it does not have")


def check_artifact(artifact: Artifact) -> None:
    program, readout, bits = artifact.program, artifact.readout, len(artifact.labels)
    check_program(program)
    entries = len(program.level_ranges[0])
    check_forms(readout.level_forms, entries, bits)
    check_forms(readout.indicators, len(readout.indicator_entries), bits)
    require(is_within(readout.indicator_entries, entries), "it decodes a variable that it does not have")
    if (levels := readout.indicator_levels) is not None:
        stops = np.add(*program.level_ranges)[readout.indicator_entries]
        require(levels.shape == stops.shape and is_within(levels, stops), "it decodes a value that is out of range")
    require(0 < artifact.scale < np.inf, "its scale is not a number above 0")
    require(readout.output_forms.keys() == program.outputs.keys(), "it does not decode every output")
    require(readout.encodings.keys() == program.spans.keys(), "it does not decode every variable")
    for name, (forms, _) in readout.output_forms.items():
        check_forms(forms, program.outputs[name].size, bits)
    artifact.decode_bits(np.repeat(np.array([[0, 1]], np.uint8), bits, axis=0))
