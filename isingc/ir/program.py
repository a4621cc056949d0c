"""A whole program, as plain data."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from isingc.errors import InputError, IsingcError, Location
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, Shape, schedule, unknown_operands
from isingc.ir.ops import Variable
from isingc.ir.origin import Origin
from isingc.ir.postsolve import Postsolve


@dataclass(frozen=True, eq=False)
class Condition:
    """A `require` or a `prefer`: every element of `holds` should be 1."""

    name: str
    holds: Op
    loc: Location | None
    prefix: tuple[int, ...] = ()  # which use of the name this is, if there are several
    rows: tuple[tuple[str, int], ...] = ()  # each element's own name and line, for the rows of an imported model

    def is_named(self, names: Collection[str]) -> bool:
        """Whether it, or one of its named rows, is among these."""
        return bool(names) and (self.name in names or any(row in names for row, _ in self.rows))

    def element_name(self, element: int) -> str:
        """Such as `proper[1,7]`."""
        return self.rows[element][0] if self.rows else indexed(self.name, self.holds.shape, element, self.prefix)

    def element_loc(self, element: int) -> Location | None:
        """Where this element was written."""
        if not (self.rows and self.loc) or self.rows[element][1] == self.loc.line:
            return self.loc
        # The text at hand is that of the first line, so that of another has to be looked up.
        return self.loc._replace(line=self.rows[element][1], column=0, text=None if self.loc.text else self.loc.text)


def numbered(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """The conditions, with those that share a name told apart."""
    uses, seen = Counter(condition.name for condition in conditions), Counter[str]()
    result = []
    for each in conditions:
        result.append(replace(each, prefix=(seen[each.name],)) if uses[each.name] > 1 else each)
        seen[each.name] += 1
    return tuple(result)


def indexed(name: str, shape: Shape, element: int, prefix: tuple[int, ...] = ()) -> str:
    """Such as `proper[1,7]`."""
    index = [*prefix, *np.unravel_index(element, shape)] if shape else prefix
    return f"{name}[{','.join(map(str, index))}]" if index else name


def element_names(name: str, shape: Shape) -> list[str]:
    """`indexed`, for every element."""
    if len(shape) < 2:
        return [f"{name}[{index}]" for index in range(shape[0])] if shape else [name]
    return [f"{name}[{','.join(index)}]" for index in product(*([str(i) for i in range(length)] for length in shape))]


@dataclass(frozen=True, eq=False)
class Program:
    """An assignment is a vector of *levels*: one entry per element of each variable, in declaration order."""

    variables: tuple[Variable, ...]
    requirements: tuple[Condition, ...] = ()
    preferences: tuple[Condition, ...] = ()
    objective: Op | None = None  # in the user's sense, with the costs of missed preferences in it
    maximize: bool = False
    outputs: Mapping[str, Op] = field(default_factory=dict)
    held: Mapping[str, Array] = field(default_factory=dict)  # the flat levels of the variables that are fixed
    origin: Origin = field(default_factory=Origin)
    postsolve: Postsolve | None = None  # if presolve made this program from another, its *source*

    def __getstate__(self) -> tuple[list[Op], dict[str, Any]]:
        # Pickle follows operands by recursion. Met in this order, each op finds its operands already written.
        order = schedule([*self.variables, *self.roots], lambda op: op.operands)
        return order, {each.name: getattr(self, each.name) for each in fields(self)}

    def __setstate__(self, state: tuple[list[Op], dict[str, Any]]) -> None:
        vars(self).update(state[1])

    @cached_property
    def roots(self) -> list[Op]:
        """The conditions, the objective and the outputs."""
        conditions = [condition.holds for condition in (*self.requirements, *self.preferences)]
        return [*conditions, *([self.objective] if self.objective else []), *self.outputs.values()]

    @cached_property
    def ops(self) -> list[Op]:
        """Every op in use, each after its operands. A constant stands for all that it was folded from."""
        return schedule([*self.variables, *self.roots])

    @cached_property
    def last_uses(self) -> dict[Op, list[Op]]:
        """For each op, the operands that no later op reads."""
        readers = {operand: op for op in self.ops for operand in unknown_operands(op)}
        uses: dict[Op, list[Op]] = {}
        for operand, op in readers.items():
            uses.setdefault(op, []).append(operand)
        return uses

    @cached_property
    def exact(self) -> set[Op]:
        """The ops that reach a comparison, a rounding, an index or a `require`."""
        exact = {condition.holds for condition in (*self.requirements, *self.preferences)}
        for op in reversed(self.ops):
            if not op.is_constant:
                exact.update(unknown_operands(op) if op in exact else op.exact_operands())
        return exact

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each variable lies in an assignment."""
        stops = np.cumsum([variable.size for variable in self.variables]).tolist()
        return {v.name: slice(stop - v.size, stop) for v, stop in zip(self.variables, stops, strict=True)}

    @cached_property
    def owners(self) -> Array:
        """For each entry of an assignment, the number of its variable."""
        return np.repeat(np.arange(len(self.variables)), [variable.size for variable in self.variables])

    @cached_property
    def grids(self) -> tuple[Numbers, Numbers]:
        """For each entry, its variable's `lo` and `step`. Variables can be many, so each grid is converted once."""
        grids = [(v.lo.as_integer_ratio(), v.step.as_integer_ratio()) for v in self.variables]
        distinct = {grid: number for number, grid in enumerate(dict.fromkeys(grids))}
        table = Numbers.of(np.array([Fraction(*ratio) for grid in distinct for ratio in grid], object).reshape(-1, 2))
        by_entry = table[np.array([distinct[grid] for grid in grids], np.int64)[self.owners]]
        return by_entry[:, 0].reduced(), by_entry[:, 1].reduced()

    @cached_property
    def level_ranges(self) -> tuple[Array, Array]:
        """For each entry of an assignment, its first level and how many it has; a held entry has one."""
        counts = np.array([variable.count for variable in self.variables], np.int64)[self.owners]
        first = np.zeros_like(counts)
        for variable in self.variables:
            if variable.domain is not None:
                lo, hi = variable.domain.reshape(-1, 2).T
                first[self.spans[variable.name]], counts[self.spans[variable.name]] = lo, hi - lo + 1
        for name, levels in self.held.items():
            first[self.spans[name]], counts[self.spans[name]] = levels, 1
        return first, counts

    @property
    def has_domains(self) -> bool:
        """Whether some element has fewer levels than its variable's `count`."""
        return bool(self.held) or any(variable.domain is not None for variable in self.variables)

    @property
    def source(self) -> "Program":
        """The program as the user wrote it."""
        return self.postsolve.source if self.postsolve else self

    def from_source(self, levels: Array) -> Array:
        """This program's levels for each column of the source's. Only an infeasible assignment can be changed by it."""
        return self.postsolve.reduce(levels, self.level_ranges[1]) if self.postsolve else levels

    def entry_name(self, entry: int) -> str:
        """In the source's terms. A one-hot row of bits goes by the name of the requirement that made it one."""
        if self.postsolve is None:
            variable = self.variables[self.owners[entry]]
            return indexed(variable.name, variable.shape, entry - self.spans[variable.name].start)
        requirement, element = self.postsolve.enforced[entry].tolist()
        if requirement >= 0:
            return self.requirements[int(requirement)].element_name(element)
        return self.source.entry_name(self.postsolve.entries[entry])

    @cached_property
    def entry_names(self) -> Array:
        """Such as `x[1,7]`, for every entry."""
        return np.array([name for each in self.variables for name in element_names(each.name, each.shape)], object)

    def random_levels(self, rng: np.random.Generator, count: int) -> Array:
        """`count` assignments, drawn uniformly, one to a column."""
        first, counts = self.level_ranges
        return np.asarray(first[:, None] + rng.integers(counts[:, None], size=(len(counts), count)))

    def levels(self, values: Mapping[str, Any]) -> Array:
        """The assignment that gives each variable these values. Outputs among them are passed over."""
        values = self.origin.key_by_name(values)
        for name in values:
            if name not in self.spans and name not in self.outputs:
                raise unknown_name(name, self)
        levels = self.level_ranges[0].copy()
        for variable in self.variables:
            name, span = variable.name, self.spans[variable.name]
            if name in values:
                given = levels_of(variable, values[name])
                if name in self.held and (given != levels[span]).any():
                    raise InputError(f"`{name}` is held at another value")
                levels[span] = given
            elif name not in self.held:
                raise InputError(f"no value is given for `{name}`", variable.loc)
        return levels


def unknown_name(name: object, program: Program) -> InputError:
    """The error for a name that the program does not have."""
    known = ", ".join([*program.spans, *program.outputs][:20]) or "none"
    whole, bracket, _ = str(name).partition("[")
    is_element = bracket and (whole in program.spans or whole in program.outputs)
    hint = f"give all of `{whole}`; to hold one element, `require` it" if is_element else f"the names are: {known}"
    return InputError(f"there is no variable or output `{name}`", hint=hint)


def on_grid(name: str, value: Any, shape: Shape, den: int) -> Numbers:
    """A user's value for `name`. A float that is the nearest to a multiple of 1/den stands for that multiple."""
    try:
        given = Numbers.of(value)
    except (IsingcError, ValueError) as error:
        raise InputError(f"the value of `{name}` is not an array of numbers: {error}") from None
    if given.shape != shape:
        raise InputError(f"`{name}` has shape {list(shape)}, but its value has shape {list(given.shape)}")
    if den == 1 or den % given.den == 0:
        return given
    nearest = Numbers((given * Numbers.of(den) + Numbers(1, 2)).floor().data, den)
    return nearest if (nearest.floats() == given.floats()).all() else given


def levels_of(variable: Variable, value: Any) -> Array:
    """The flat levels at which a variable has a user's value."""
    den = variable.at(np.array(0)).den
    given = on_grid(variable.name, value, variable.shape, den)
    levels = (given - Numbers.of(variable.lo)) * Numbers.of(1 / variable.step)
    whole = levels.floor()
    ends = np.array([0, variable.count - 1]) if variable.domain is None else variable.domain
    wrong = ((levels - whole).data != 0) | (whole.data < ends[..., 0]) | (whole.data > ends[..., 1])
    if np.any(wrong):
        element = int(np.argmax(wrong))
        lo, hi = variable.bound().reshape(-1, 2)[element].plain().tolist()
        raise InputError(
            f"`{indexed(variable.name, variable.shape, element)}` cannot be {given.plain().flat[element]}",
            variable.loc,
            f"it takes {lo} to {hi} in steps of {variable.step}",
        )
    return whole.data.astype(np.int64).ravel()
