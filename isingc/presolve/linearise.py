"""Ops as affine forms over columns. Linear ops are followed down to the variables; any other op becomes atoms."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from isingc.circuit.affine import Affine, runs
from isingc.circuit.linear import apply_linear, is_linear
from isingc.errors import LimitError
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds, constant, schedule
from isingc.presolve.domains import Domains


class Linearisation:
    def __init__(self, domains: Domains) -> None:
        self.domains = domains
        self.atoms: dict[Op, tuple[int, int]] = {}  # each op's first column, and the denominator of its atoms
        self._forms: dict[Op, Affine] = {}
        self._is_pointwise: dict[Op, bool] = {}

    def forms(self, root: Op) -> Affine:
        """One for each element. Raises LimitError if they are too long, or an atom does not fit int64."""
        for op in schedule([root], self._needs):
            if op not in self._forms:
                self._forms[op] = self._linearised(op)
        return self._forms[root]

    def forms_over_entries(self, root: Op) -> Affine:
        """As `forms`, but it adds no columns, and raises LimitError if it would have to."""
        if not all(op.is_constant or is_linear(op) for op in schedule([root])):
            raise LimitError("this value is not linear")
        return self.forms(root)

    def _needs(self, op: Op) -> Sequence[Op]:
        if op.is_constant or op in self._forms or not is_linear(op) or _joins_variables(op):
            return ()
        return [operand for operand in op.operands if not operand.is_constant]

    def _linearised(self, op: Op) -> Affine:
        if op.is_constant:
            return Affine.constants(constant(op))
        if isinstance(op, ops.Variable):
            return self._of_variables([op])
        if isinstance(op, ops.Gather) and _joins_variables(op):
            return self._of_variables(op.operands)[op.index.ravel()]
        if is_linear(op):
            return apply_linear(op, self.forms, lambda factor: constant(factor).reshape(-1))
        marks = self._as_marks(op)
        return self._as_atoms(op) if marks is None else marks

    def _of_variables(self, variables: Sequence[Op]) -> Affine:
        program = self.domains.program
        starts = np.array([program.spans[cast(ops.Variable, each).name].start for each in variables])
        entries = runs(starts, np.array([each.size for each in variables]))
        lows, steps = (part[entries].reduced() for part in program.grids)
        return Affine(np.arange(len(entries) + 1), entries, steps, lows)

    def _as_atoms(self, op: Op) -> Affine:
        limits = bounds(op).reshape(op.size, -1).narrowed()
        if limits.data.dtype != np.int64:
            raise LimitError("this value is too wide to presolve")
        start = self.domains.add_columns(limits.data[:, 0], limits.data[:, -1])
        self.atoms[op] = start, limits.den
        return Affine.of_bits(start + np.arange(op.size)) * Numbers(1, limits.den)

    def _as_marks(self, op: Op) -> Affine | None:
        """For an op that asks whether single entries have given values."""
        is_equality = isinstance(op, ops.Compare) and op.relation in ("==", "!=")
        if not (is_equality or isinstance(op, ops.OneHot)) or not self._check_pointwise(op.operands[0]):
            return None
        forms = self.forms(op.operands[0]).reduced()
        if not self.domains.can_mark(forms.cols).all() or forms.coef.data.dtype == object:
            return None
        if isinstance(op, ops.Compare):
            marks = self._are_zero(forms)
            return marks if op.relation == "==" else -marks + 1
        if forms.den != 1:
            return None
        self.domains.is_category[forms.cols] = True
        index, value = np.divmod(np.arange(op.size), op.shape[-1])
        return self._are_zero(forms[index] - value)

    def _are_zero(self, forms: Affine) -> Affine:
        """1 where a form of at most one term is zero, else 0."""
        rows, coef = forms.rows, forms.coef.data
        target = -forms.const.data[rows]
        levels = (target // coef).clip(-1, 2**53).astype(np.int64)  # no entry has a level beyond these
        marks = np.where(target % coef == 0, self.domains.marks(forms.cols, levels), -1)
        always: Array = (forms.lengths == 0) & (forms.const.data == 0)
        return Affine.from_terms(rows, marks, (marks >= 0).astype(np.int64), Numbers(always.astype(np.int64)))

    def _check_pointwise(self, root: Op) -> bool:
        """Whether each element is an affine function of one entry."""
        known = self._is_pointwise

        def may_be(op: Op) -> bool:
            is_scaling = isinstance(op, ops.Add | ops.Multiply) and any(each.is_constant for each in op.operands)
            return is_scaling or isinstance(op, ops.Variable | ops.Gather)

        for op in schedule([root], lambda op: op.operands if may_be(op) and op not in known else ()):
            if op not in known:
                known[op] = op.is_constant or (may_be(op) and all(known[each] for each in op.operands))
        return known[root]


def _joins_variables(op: Op) -> bool:
    """An imported model joins thousands of scalars, which are far faster to treat as one."""
    return isinstance(op, ops.Gather) and all(isinstance(each, ops.Variable) for each in op.operands)
