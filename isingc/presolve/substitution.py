"""A graph of ops, rebuilt with other ops in place of its variables."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from isingc.circuit.affine import offsets, runs
from isingc.errors import Location
from isingc.ir import ops
from isingc.ir.numbers import Array
from isingc.ir.op import Op, schedule
from isingc.ir.program import Program


class Substitution:
    """Each entry's value is an element of some op, its *holder*. At first that is the entry's own variable."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._holders: list[Op] = list(program.variables)
        self._holder_of = program.owners.copy()
        self._element_of = runs(*np.array([(0, each.size) for each in program.variables], np.int64).reshape(-1, 2).T)
        self._rebuilt: dict[Op, Op] = {}  # under the present holders
        self._made: dict[Hashable, Op] = {}  # under any, so that an op which a new holder does not touch stays shared

    def assign(self, entries: Array, holder: Op) -> None:
        self._holder_of[entries], self._element_of[entries] = len(self._holders), np.arange(len(entries))
        self._holders.append(holder)
        self._rebuilt.clear()

    def read(self, entries: Array, loc: Location | None) -> Op:
        """An op with the values of these entries, in their shape."""
        used, which = np.unique(self._holder_of[entries], return_inverse=True)
        holders = [self._holders[number] for number in used.tolist()]
        is_variable = np.array([isinstance(holder, ops.Variable) for holder in holders])
        order = np.argsort(~is_variable, kind="stable")
        holders, count = [holders[number] for number in order.tolist()], int(is_variable.sum())
        starts = offsets(np.array([holder.size for holder in holders], np.int64))
        if 1 < count < len(holders):  # later stages are quick with a gather of variables alone, however many they are
            holders[:count] = [ops.Gather(tuple(holders[:count]), (int(starts[count]),), loc, np.arange(starts[count]))]
        index = starts[np.argsort(order)][which].reshape(entries.shape) + self._element_of[entries]
        gather = ops.Gather(tuple(holders), entries.shape, loc, np.asarray(index))
        return holders[0] if gather.is_reshape and holders[0].shape == gather.shape else gather

    def rebuild(self, root: Op) -> Op:
        """The same op, if none of its variables has changed."""
        rebuilt = self._rebuilt

        def needs(op: Op) -> Sequence[Op]:
            return () if op in rebuilt or op.is_constant or _reads_entries(op) else op.operands

        for op in schedule([root], needs):
            if op not in rebuilt:
                rebuilt[op] = op if op.is_constant else self._rebuild_one(op)
        return rebuilt[root]

    def _rebuild_one(self, op: Op) -> Op:
        if _reads_entries(op):
            # A gather reads the holders directly, so that no op is made for each of an imported model's scalars.
            spans = [self.program.spans[cast(ops.Variable, each).name] for each in op.operands or [op]]
            entries = runs(*np.array([(span.start, span.stop - span.start) for span in spans]).T)
            if (self._holder_of[entries] == self.program.owners[entries]).all():
                return op
            entries = entries[op.index] if isinstance(op, ops.Gather) else entries.reshape(op.shape)
            holders = self._holder_of[entries]
            if (key := (op, holders.tobytes())) not in self._made:
                self._made[key] = self.read(entries, op.loc)
            return self._made[key]
        operands = tuple(self._rebuilt[operand] for operand in op.operands)
        if operands != op.operands and (op, operands) not in self._made:
            self._made[op, operands] = replace(op, operands=operands)
        return self._made.get((op, operands), op)


def _reads_entries(op: Op) -> bool:
    is_gather = isinstance(op, ops.Gather) and op.size > 0
    return isinstance(op, ops.Variable) or (is_gather and all(isinstance(x, ops.Variable) for x in op.operands))
