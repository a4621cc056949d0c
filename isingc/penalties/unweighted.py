"""A circuit with its gadgets, before they are weighted."""

import copy
import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from isingc.circuit.affine import offsets
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.circuit.magnitudes import has_short_objective
from isingc.errors import ModelError
from isingc.ir.numbers import Array
from isingc.ir.op import blamed_on
from isingc.ir.program import Condition
from isingc.penalties.assembly import Quadratic, find_components, multiplied_out
from isingc.penalties.gadget import Gadget, Penalty
from isingc.penalties.objective import find_grain, multiply_objective
from isingc.penalties.rows import Rows, gather_rows

_SAMPLED_BIASES = 1_000
_MOST_FRACTION_SPAN = 2**40  # in units; past it, weights would leave no room, so fractions are treated as floats
_LEAST_RANKING_TERM = (
    2**36
)  # in units; no measurement has so many digits, so such a term ranks aims, and all must count


@dataclass(frozen=True, eq=False)
class UnweightedModel:
    """A circuit and its gadgets, not yet weighted. *Items* are numbered through all the gadgets."""

    circuit: Circuit
    gadgets: list[Gadget]
    centred: Quadratic | None = None  # the objective less multiples of equalities, if that gave lower weights

    @cached_property
    def starts(self) -> Array:
        """The first item of each gadget, and then their number."""
        return offsets(np.array([gadget.count for gadget in self.gadgets], np.int64))

    @cached_property
    def penalty(self) -> Penalty:
        parts = zip(self.gadgets, self.starts, strict=False)
        return Penalty.total([replace(gadget.penalty, owners=gadget.penalty.owners + start) for gadget, start in parts])

    @cached_property
    def rows(self) -> Rows:
        return gather_rows(self.circuit, self.gadgets, self.starts)

    @cached_property
    def parts(self) -> tuple[Array, Array]:
        """A number for each bit and for each item, which is the same within each connected part of the model."""
        width, objective, penalty = self.circuit.pool.count, self.written, self.penalty
        sides = penalty.left, penalty.right
        first = np.concatenate([objective.heads, *(side.cols for side in sides)])
        second = np.concatenate([objective.upper.indices, *(width + penalty.owners[side.rows] for side in sides)])
        labels = find_components(first, second, width + int(self.starts[-1]))
        return labels[:width], labels[width:]

    def no_bounds(self) -> Array:
        """What a weight rule returns where it does not apply."""
        return np.full(self.starts[-1], np.inf)

    @cached_property
    def written(self) -> Quadratic:
        """The objective as the program has it, in units of `1 / den`."""
        return multiply_objective(self.circuit)

    @property
    def objective(self) -> Quadratic:
        """The objective as the BQM has it. It equals `written` in every feasible state."""
        return self.centred or self.written

    def with_objective(self, centred: Quadratic) -> "UnweightedModel":
        """A copy that keeps what has been worked out."""
        model = copy.copy(self)
        vars(model)["centred"] = centred
        return model

    @cached_property
    def grain(self) -> float:
        """A power of two that divides every term of an objective on a grid."""
        return find_grain(self.written) if self.written.span + abs(self.written.offset) >= _MOST_FRACTION_SPAN else 1

    @property
    def is_on_grid(self) -> bool:
        """Whether the objective's terms are whole numbers of units, which the model must keep exact."""
        den = self.circuit.objective_den
        if den is None or den == 1 or self.written.span < _MOST_FRACTION_SPAN:
            return den is not None
        return has_short_objective(self.circuit) and self.written.peak >= _LEAST_RANKING_TERM

    @property
    def step(self) -> float:
        """The greatest common divisor of the biases of an objective on a grid; 0 if it is constant."""
        sizes = (self.objective if self.objective.span else self.written).sizes
        for count in (_SAMPLED_BIASES, None):  # a few biases nearly always bring it down to 1
            step = np.gcd.reduce((sizes[:count] / self.grain).astype(np.int64))
            if step == 1:
                break
        return float(step) * self.grain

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
        return self.objective + self.add_up_penalties(weights)

    def add_up_penalties(self, weights: Array) -> Quadratic:
        left, right, owners = self.penalty.left, self.penalty.right, self.penalty.owners
        with blamed_on(self.gadget_of(owners[np.argmax(left.lengths * right.lengths)])[0].loc if len(owners) else None):
            return multiplied_out(left, right, weights[owners], self.circuit.pool.count)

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

    def enforced_by(self, gadget: Gadget) -> list[tuple[Condition, int]]:
        """For each item, the requirement and the element that it enforces, if the gadget enforces any."""
        program, source = self.circuit.program, gadget.source
        if isinstance(source, Constraint):
            return [(program.requirements[source.requirement], element) for element in source.elements.tolist()]
        if not (gadget.name and program.postsolve):
            return []
        rows = program.postsolve.enforced[program.spans[gadget.name]]
        return [(program.requirements[number], int(element)) for number, element in rows if number >= 0]

    @cached_property
    def items_by_name(self) -> dict[str, list[int]]:
        """The items that enforce each named requirement, and each named row of one."""
        items = defaultdict(list)
        for gadget, start in zip(self.gadgets, self.starts.tolist(), strict=False):
            for row, (condition, element) in enumerate(self.enforced_by(gadget)):
                for name in {condition.name, condition.element_name(element) if condition.rows else condition.name}:
                    items[name].append(start + row)
        return dict(items)

    def item_name(self, item: int) -> str:
        """A constraint's own name; else the kind of gadget with its variable or its line."""
        gadget, row = self.gadget_of(item)
        program, source = self.circuit.program, gadget.source
        if isinstance(source, Constraint):
            return program.requirements[source.requirement].element_name(source.elements[row])
        if gadget.name:
            entry = program.spans[gadget.name].start + row
            name = program.entry_name(entry)
            return name if program.postsolve and program.postsolve.entries[entry] < 0 else f"{gadget.kind} {name}"
        return f"{gadget.kind}@{gadget.loc.line if gadget.loc else 0}[{item}]"

    @cached_property
    def labels(self) -> list[str]:
        """An ancilla is `#kind@line.n`, or `#slack:constraint.n`. No user's name begins with `#`."""
        labels = [label for each in self.circuit.encoded for label in each.labels(self.circuit.program)]
        if len(set(labels)) < len(labels):
            twice = next(
                label for label, after in zip(sorted(labels), sorted(labels)[1:], strict=False) if label == after
            )
            raise ModelError(f"two variables would both have a bit called `{twice}`", hint="rename one of them")
        used = Counter[str]()
        for stem, run in itertools.groupby(self._stems()[self.bits[len(labels) :]].tolist()):
            start, used[stem] = used[stem], used[stem] + len(list(run))
            labels += [f"{stem}.{number}" for number in range(start, used[stem])]
        return labels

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
