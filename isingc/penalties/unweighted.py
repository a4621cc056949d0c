"""A circuit with its gadgets, before they are weighted."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from isingc.circuit.affine import Affine, offsets, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.errors import LimitError, ModelError, PrecisionError
from isingc.ir.numbers import FLOAT64_EXACT, Array, without_dust
from isingc.ir.op import blamed_on
from isingc.ir.program import indexed
from isingc.penalties.assembly import Quadratic, multiplied_out
from isingc.penalties.gadget import Gadget, Penalty

_LARGEST_OBJECTIVE_BIAS = 1e250  # which leaves room for the weights and the squares that they multiply


@dataclass(frozen=True, eq=False)
class UnweightedModel:
    """A circuit and its gadgets, not yet weighted. *Items* are numbered through all the gadgets."""

    circuit: Circuit
    gadgets: list[Gadget]

    @cached_property
    def starts(self) -> Array:
        """The first item of each gadget, and then their number."""
        return offsets(np.array([gadget.count for gadget in self.gadgets], np.int64))

    @cached_property
    def penalty(self) -> Penalty:
        parts = zip(self.gadgets, self.starts, strict=False)
        return Penalty.total([replace(gadget.penalty, owners=gadget.penalty.owners + start) for gadget, start in parts])

    @cached_property
    def objective(self) -> Quadratic:
        """In units of `1 / den`."""
        width, op = self.circuit.pool.count, self.circuit.program.objective
        with blamed_on(op.loc if op else None), np.errstate(all="ignore"):
            linear, left, right = self.circuit.objective_numerators()
            if self.circuit.objective_den == 1:
                _check_whole_products(self.circuit.left, self.circuit.right)
            terms = multiplied_out(left, right, np.ones(len(left)), width)
            biases = terms.linear + np.bincount(linear.cols, linear.coef.data, width)
            offset = terms.offset + float(linear.const.data[0])
            parts = np.append(biases, offset), terms.upper.data
            if not all(max(part.max(initial=0), -part.min(initial=0)) < _LARGEST_OBJECTIVE_BIAS for part in parts):
                raise LimitError("this objective is too large for float64", hint="scale it down")
        if self.circuit.objective_den is None:
            _sweep(biases, terms.upper, linear, left, right)
        return Quadratic(offset, biases, terms.upper)

    @cached_property
    def sizes(self) -> Array:
        """Of the objective's coefficients that are not zero."""
        return np.asarray(
            np.abs(np.concatenate([self.objective.linear[self.objective.linear != 0], self.objective.upper.data]))
        )

    @property
    def is_on_grid(self) -> bool:
        """The objective's coefficients are whole numbers of units, and small enough to stay so."""
        return self.circuit.objective_den is not None and bool(self.sizes.sum() < 2**40)

    @property
    def den(self) -> int:
        return self.circuit.objective_den or 1

    @cached_property
    def bits(self) -> Array:
        """The bits of the pool that the BQM has, in its order."""
        circuit = self.circuit
        is_used = np.zeros(circuit.pool.count, bool)
        for forms in (self.penalty.left, self.penalty.right, circuit.linear, circuit.left, circuit.right):
            is_used[forms.cols] = True
        for forms in circuit.outputs.values():
            is_used[forms.cols] = True
        for each in circuit.encoded:
            is_used[each.bits] = True
        return np.flatnonzero(is_used)

    def quadratic(self, weights: Array) -> Quadratic:
        """The energy, for weights in units of `1 / den`."""
        objective, left, right, owners = self.objective, self.penalty.left, self.penalty.right, self.penalty.owners
        with blamed_on(self.gadget_of(owners[np.argmax(left.lengths * right.lengths)])[0].loc if len(owners) else None):
            return objective + multiplied_out(left, right, weights[owners], self.circuit.pool.count)

    def state(self, levels: Array) -> Array:
        """Every bit of the pool, in the true state of each column of `levels`."""
        state = self.circuit.run(levels)
        for gadget in self.gadgets:
            for witness in gadget.witnesses:
                witness.run(state)
        return state

    def gadget_of(self, item: int) -> tuple[Gadget, int]:
        number = int(np.searchsorted(self.starts, item, side="right")) - 1
        return self.gadgets[number], item - int(self.starts[number])

    def items_of(self, name: str) -> list[int]:
        """The items that enforce a named requirement, or one named row of it."""
        return [
            start + row
            for gadget, start in zip(self.gadgets, self.starts.tolist(), strict=False)
            if isinstance(source := gadget.source, Constraint)
            for condition in [self.circuit.program.requirements[source.requirement]]
            for row, element in enumerate(source.elements.tolist())
            if condition.name == name or (condition.rows and condition.element_name(element) == name)
        ]

    def item_name(self, item: int) -> str:
        """A constraint's own name; else the kind of gadget with its variable or its line."""
        gadget, row = self.gadget_of(item)
        program, source = self.circuit.program, gadget.source
        if isinstance(source, Constraint):
            return program.requirements[source.requirement].element_name(source.elements[row])
        if gadget.name:
            shape = next(variable.shape for variable in program.variables if variable.name == gadget.name)
            return f"{gadget.kind} {indexed(gadget.name, shape, row)}"
        return f"{gadget.kind}@{gadget.loc.line if gadget.loc else 0}[{item}]"

    @cached_property
    def labels(self) -> list[str]:
        """An ancilla is `#kind@line.n`, or `#slack:constraint.n`. No user's name begins with `#`."""
        labels = [label for each in self.circuit.encoded for label in each.labels()]
        if len(set(labels)) < len(labels):
            twice = next(
                label for label, after in zip(sorted(labels), sorted(labels)[1:], strict=False) if label == after
            )
            raise ModelError(f"two variables would both have a bit called `{twice}`", hint="rename one of them")
        numbers: dict[str, Iterator[int]] = defaultdict(itertools.count)
        return labels + [f"{stem}.{next(numbers[stem])}" for stem in self._stems()[self.bits[len(labels) :]].tolist()]

    def _stems(self) -> Array:
        pool, requirements = self.circuit.pool, self.circuit.program.requirements
        by_origin = [
            f"#{kind}:{name}" if name else f"#{kind}@{loc.line if loc else 0}" for kind, loc, name, _ in pool.origins
        ]
        stems = np.repeat(np.array(by_origin, object), np.diff([*pool.starts, pool.count]))
        for gadget in self.gadgets:
            if isinstance(source := gadget.source, Constraint) and (condition := requirements[source.requirement]).rows:
                for witness in gadget.witnesses:
                    stems[witness.bits] = [[f"#slack:{condition.element_name(element)}"] for element in source.elements]
        return stems


def _check_whole_products(left: Affine, right: Affine) -> None:
    """A product of long sums is small where its terms cancel, so rounding them would move its minimum."""
    if 2 * max(left.coef.peak, left.const.peak) * max(right.coef.peak, right.const.peak) < FLOAT64_EXACT:
        return

    def in_own_steps(forms: Affine) -> Array:
        const = np.abs(forms.const.data)
        largest = np.maximum(reduce_runs(np.maximum, np.abs(forms.coef.data), forms.indptr), const)
        return np.asarray(largest // np.gcd(forms.common_factors(), const), object)

    if 2 * (in_own_steps(left) * in_own_steps(right)).max(initial=0) >= FLOAT64_EXACT:
        raise PrecisionError(
            "multiplied out, this objective has terms too large for float64 to keep exact",
            hint="use coarser numbers or narrower ranges in its products: `quantize(weights, step)`",
        )


def _sweep(biases: Array, upper: Any, linear: Affine, left: Affine, right: Affine) -> None:
    """Zeroes the float biases whose terms should have cancelled. They would take couplers, and mislead annealers."""
    values = np.concatenate([biases[biases != 0], upper.data])
    if without_dust(values, np.abs(values).max(initial=0) * 2**10).all():
        return
    left, right = (Affine(x.indptr, x.cols, x.coef.moved(np.abs), x.const.moved(np.abs)) for x in (left, right))
    sizes = multiplied_out(left, right, np.ones(len(left)), len(biases))
    biases[:] = without_dust(biases, sizes.linear + np.bincount(linear.cols, np.abs(linear.coef.data), len(biases)))
    if upper.nnz:
        upper.data = without_dust(upper.data, sizes.upper[upper.nonzero()])
        upper.eliminate_zeros()
