"""`Model`: a program under construction."""

import builtins
import copy
from collections.abc import Iterable, Mapping, Sized
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from isingc.context import Options
from isingc.errors import LimitError, Location, ModelError, PrecisionError
from isingc.ir import ops
from isingc.ir.batches import read_batch
from isingc.ir.keys import Axes, Axis, completed
from isingc.ir.notes import pooled
from isingc.ir.numbers import Array
from isingc.ir.op import Op, bounds, constant, schedule
from isingc.ir.origin import Origin
from isingc.ir.printer import format_program, list_parts
from isingc.ir.program import Condition, Program, levels_of, on_grid, unknown_name
from isingc.ir.solution import Solution, solutions, start_levels
from isingc.limits import MAX_VARIABLE_VALUES
from isingc.model import arithmetic, ordering
from isingc.model.builtins import sizes
from isingc.model.builtins import sum as total_of
from isingc.model.conditions import Stated, batched, stated
from isingc.model.context import here, located, placed_at
from isingc.model.element_bounds import read_integer_bounds
from isingc.model.expr import Expr, as_op, whole_number
from isingc.model.foreign import take_over_pandas_dot
from isingc.model.keyed import Keyed, as_keyed, declared_axes, with_keys
from isingc.model.undefined import check_defined
from isingc.notebook import html_table
from isingc.solvable import Solvable

if TYPE_CHECKING:
    from isingc.compiled import Compiled
    from isingc.ir.proof import Proof
    from isingc.sampling import Subject

_RESERVED_MARK = "#"  # every ancilla's label has one


class Model(Solvable):
    """A program: unknowns, what must hold of them, and what to optimise.

    Each method that declares an unknown takes a `shape`, as NumPy does. In place of a length, an axis may be a
    collection of keys, such as `["a", "b"]`, `graph.edges` or `(workers, tasks)`. `keys=` gives a single axis, and is
    the way to give keys that are a list of whole numbers.

    Attributes:
        notes: Lines for the report.
        origin: The files that the model was read from, and the user's own labels and keys.
    """

    def __init__(self) -> None:
        self._variables: dict[str, ops.Variable] = {}
        self._outputs: dict[str, Op] = {}
        self._requirements: list[Stated | Condition] = []
        self._preferences: list[Stated | Condition] = []
        self._costs: list[Expr] = []
        self._objective: tuple[Expr, Location | None] | None = None
        self._maximize = False
        self._held: dict[str, Array] = {}
        self.notes: list[str] = []  # lines for the report; those of rounded networks join them in `compile`
        self.origin = Origin()
        self._keys: dict[str, tuple[Axis, ...]] = {}
        self._built: tuple[tuple[Any, ...], Program] | None = None  # the last program, and the state that gave it

    @classmethod
    def from_program(cls, program: Program) -> "Model":
        """A model that holds this IR, as the readers of other tools' files and of saved models make it."""
        model = cls()
        model._variables = {variable.name: variable for variable in program.variables}
        model._outputs, model._held, model.origin = dict(program.outputs), dict(program.held), program.origin
        model._keys = dict(program.origin.keys)
        model._requirements, model._preferences = [*program.requirements], [*program.preferences]
        if program.objective:
            model._objective, model._maximize = (Expr(program.objective), program.objective.loc), program.maximize
        return model

    @located
    def bit(self, name: str, shape: Any = (), *, keys: Any = None) -> Expr:
        """An unknown that is 0 or 1."""
        return self._declare(name, shape, keys, "bit", 0, 1, 1)

    @located
    def spin(self, name: str, shape: Any = (), *, keys: Any = None) -> Expr:
        """An unknown that is -1 or +1."""
        return self._declare(name, shape, keys, "spin", -1, 1, 2)

    @located
    def int(self, name: str, lo: Any, hi: Any, shape: Any = (), *, keys: Any = None) -> Expr:
        """An unknown integer from `lo` to `hi` inclusive.

        Either bound may be an array that broadcasts to the shape, which gives each element bounds of its own. Without
        a shape, the variable takes that of its bounds.
        """
        return self._declare(name, shape, keys, "int", lo, hi, 1)

    @located
    def real(self, name: str, lo: Any, hi: Any, step: Any, shape: Any = (), *, keys: Any = None) -> Expr:
        """An unknown among `lo`, `lo + step`, and so on up to `hi`."""
        return self._declare(name, shape, keys, "real", _fraction(lo), _fraction(hi), _fraction(step))

    @located
    def choice(self, name: str, n: Any, shape: Any = (), *, keys: Any = None) -> Expr:
        """An unknown category, usable as its integer 0..n-1."""
        count = whole_number(n, "the number of categories")
        if count < 1:
            raise ModelError(f"a choice needs at least one category, not {count}")
        return self._declare(name, shape, keys, "choice", 0, count - 1, 1)

    def _declare(self, name: str, shape: Any, keys: Any, kind: str, lo: Any, hi: Any, step: Any) -> Expr:
        self._claim(name)
        take_over_pandas_dot(Expr)
        shape, axes = declared_axes(shape, keys)
        domain = None
        if kind == "int":
            shape, axes, lo, hi, domain = read_integer_bounds(name, lo, hi, shape, axes)
        if step <= 0:
            raise ModelError(f"the step of `{name}` must be above 0")
        if hi < lo:
            raise ModelError(f"`{name}` has no values: its upper bound is below its lower")
        count = (hi - lo) // step + 1
        if count > MAX_VARIABLE_VALUES:
            raise LimitError(
                f"a variable may have at most 2**53 values, and `{name}` has more", hint="narrow its range"
            )
        variable = ops.Variable((), sizes(shape), here(), name, kind, Fraction(lo), Fraction(step), count, domain)
        if not variable.size:
            raise ModelError(f"`{name}` is empty: its shape is {list(variable.shape)}")
        self._variables[name] = variable
        return self._named(name, variable, axes)

    def _named(self, name: str, op: Op, axes: Axes) -> Expr:
        """The expression for a variable or an output. A solution will hold its value under the same keys."""
        if not any(axes):
            return Expr(op)
        self._keys[name] = completed(axes, op.shape)
        return Keyed(op, axes)

    def _claim(self, name: str) -> None:
        if not isinstance(name, str) or not name:
            raise ModelError(f"a name must be a non-empty string, not {name!r}")
        if name.startswith(_RESERVED_MARK):
            raise ModelError(f"`{name}` begins with `{_RESERVED_MARK}`, which marks the labels of ancillas")
        earlier = self._variables.get(name) or self._outputs.get(name)
        if earlier:
            where = f" at {earlier.loc}" if name in self._variables and earlier.loc else ""
            raise ModelError(f"the name `{name}` is already taken{where}", hint="choose another name")

    @located
    def require(self, condition: Any, name: str | None = None) -> None:
        """Every element of the condition must be 1. A solution lists those that are not under `name`."""
        self._requirements.append(stated("require", condition, name))

    @located
    def prefer(self, condition: Any, cost: Any, name: str | None = None) -> None:
        """Each element that is 0 worsens the objective by `cost`. A negative cost is a reward."""
        preference = stated("prefer", condition, name)
        missed = (1 - preference.holds) * cost
        if missed.shape != preference.holds.shape:
            raise ModelError(f"these costs do not fit a condition of shape {list(preference.holds.shape)}")
        self._preferences.append(preference)
        self._costs.append(missed.sum() if missed.shape else missed)

    @located
    def minimize(self, objective: Any) -> None:
        """Sets the objective: one number, to be made as small as possible."""
        self._aim(objective, maximize=False)

    @located
    def maximize(self, objective: Any) -> None:
        """Sets the objective: one number, to be made as large as possible."""
        self._aim(objective, maximize=True)

    def _aim(self, objective: Any, maximize: bool) -> None:
        if self._objective:
            raise ModelError(f"there is already an objective, at {self._objective[1]}", hint="add the two together")
        op = as_op(objective)
        if op.size != 1:
            raise ModelError(f"an objective must be one number, but this has shape {list(op.shape)}", hint="use `sum`")
        self._objective, self._maximize = (Expr(arithmetic.reshaped(op, ())), here()), maximize

    @located
    def output(self, name: str, value: Any) -> Expr:
        """Keeps a value readable from a sample, and returns it."""
        op, axes = as_keyed(value)
        if self._variables.get(name) is op:
            return with_keys(op, axes)
        self._claim(name)
        self._outputs[name] = op
        # Repeated keys, as a DataFrame's rows may have, cannot tell the elements apart.
        return with_keys(op, axes) if any(axis and axis.has_repeats for axis in axes) else self._named(name, op, axes)

    @property
    def program(self) -> Program:
        """The model so far, as IR. Raises a ModelError if an index, `log`, `sqrt` or divisor is not guarded."""
        # A model only ever grows, so these tell whether it has changed.
        parts: tuple[Sized, ...] = self._variables, self._outputs, self._requirements, self._preferences
        state = (*map(len, parts), self._objective is None, self.origin)
        if self._built is None or self._built[0] != state:
            program = self._build()
            check_defined(program.roots, [each.holds for each in program.requirements])
            self._built = state, program
        return self._built[1]

    def check_guards(self, named: Iterable[Op]) -> None:
        """For a front end: refuses the model now if it, or a value that it leaves unused, can be undefined."""
        program, partial = self.program, [op for op in named if op.is_partial]
        beneath = [*program.roots, *(operand for op in partial for operand in op.operands)]
        used = set(schedule(beneath, lambda op: op.operands if op.is_partial else ()))
        check_defined([op for op in partial if op not in used], [each.holds for each in program.requirements])

    @property
    def _full_origin(self) -> Origin:
        return replace(self.origin, keys=dict(self._keys))

    def _build(self) -> Program:
        objective = self._objective[0] if self._objective else None
        if self._costs:
            with placed_at(self._objective[1] if self._objective else self._preferences[0].loc):
                costs = total_of(self._costs)
                objective = Expr(as_op((0 if objective is None else objective) + (-costs if self._maximize else costs)))
        program = Program(
            variables=tuple(self._variables.values()),
            requirements=batched("require", self._requirements),
            preferences=batched("prefer", self._preferences),
            objective=None if objective is None else objective.op,
            maximize=self._maximize,
            outputs=dict(self._outputs),
            held=dict(self._held),
            origin=self._full_origin,
        )
        for op in program.ops:
            if isinstance(op, ops.Variable) and self._variables.get(op.name) is not op:
                raise ModelError(f"`{op.name}` belongs to another model", op.loc)
        return program

    def ir(self) -> str:
        """The IR as text."""
        return format_program(self.program)

    @overload
    def evaluate(self, values: Mapping[Any, Any] | Solution) -> Any: ...

    @overload
    def evaluate(self, values: Iterable[Mapping[Any, Any]]) -> list[Solution]: ...

    def evaluate(self, values: Any) -> Solution | list[Solution]:
        """Runs the program in the reference interpreter, without compiling it.

        Args:
            values: A value for each variable by name, or a Solution. For a batch, give a list of dicts, or give some
                of the values an extra first axis.

        Returns:
            A Solution, or a list of them for a batch.
        """
        program, values = self.program, values.values if isinstance(values, Solution) else values
        batch = read_batch(program, values)
        return (
            solutions(program, program.levels(dict(values))[:, None])[0] if batch is None else solutions(program, batch)
        )

    def _repr_html_(self) -> str:
        return html_table(list_parts(self._build()), ("", "name", "shape", "what", "line"))

    def fix(self, values: Mapping[str, Any]) -> "Model":
        """A new model, with variables or outputs held at these values."""
        fixed = copy.copy(self)
        vars(fixed).update({name: copy.copy(part) for name, part in vars(self).items()})
        fixed._built = None
        for name, value in self._full_origin.key_by_name(values).items():
            if name in self._variables:
                fixed._held[name] = levels_of(self._variables[name], value)
            elif name in self._outputs:
                fixed._requirements.append(self._holding(name, value))
            else:
                raise unknown_name(name, self.program)
        return fixed

    def _holding(self, name: str, value: Any) -> Condition:
        output = self._outputs[name]
        if output.is_inexact:
            raise PrecisionError(f"`{name}` is unrounded, so it cannot be held", output.loc, "round it with `quantize`")
        with placed_at(output.loc):
            target = arithmetic.const(on_grid(name, value, output.shape, bounds(output).den))
            holds = ordering.compare(output, "==", target)
        return Condition(f"set {name}", holds, output.loc)

    def prove(self, time_limit: float | None = 60.0, *, start: Any = None, seed: builtins.int = 0) -> "Proof":
        """Finds the optimum and proves it, or proves that no assignment is feasible. No BQM is built.

        Args:
            time_limit: Seconds for the whole call, or None for no limit. When they are up, or at Ctrl-C, the result has
                the best assignment and the bound so far.
            start: Values for the variables, by name, or a `Solution`. The best assignment is never worse.
            seed: For CP-SAT and the local search.
        """
        from isingc.exact import prove

        program = self.program
        levels = None if start is None else start_levels(program, start)
        return prove(program, time_limit, start=levels, seed=seed, notes=self._notes_on(program))

    def _subject(self) -> "Subject":
        from isingc.sampling import Subject

        return Subject(self.program, lambda by: (self.compile("qubits" if by.is_size_limited else "sampling"), None))

    def to_cqm(self) -> Any:
        """The model as a `dimod.ConstrainedQuadraticModel`, for D-Wave's hybrid solver and for other tools.

        An element of an array is labelled as in `x[1,2]`, and a maximum is negated, since a CQM minimises. What a CQM
        cannot state directly, such as `sign` or an unknown index, takes more variables, whose labels begin with `_`.
        """
        from isingc.formats.exports.cqm import build_cqm

        return build_cqm(self.program)

    def compile(
        self,
        goal: str = "qubits",
        *,
        encodings: Mapping[str, str] | None = None,
        weights: Mapping[str, float] | None = None,
        tables: bool = True,
        bits: builtins.int | None = None,
        presolve: bool = True,
    ) -> "Compiled":
        """Lowers the model to a BQM.

        Args:
            goal: `qubits` for the smallest model, or `sampling` for the one that anneals best.
            encodings: `one-hot`, `domain-wall` or `binary`, by variable name, in place of the compiler's choice.
            weights: By constraint name, in place of the proved ones.
            tables: False lowers gate by gate, and enumerates only what has no other lowering.
            bits: Makes every bias a signed integer of this width. Energies are then multiplied by `compiled.scale`.
            presolve: False gives bits to every declared value, even to those that the requirements rule out.
        """
        from isingc.compiled import compile_program

        program = self.program
        bits = builtins.int(bits) if isinstance(bits, np.integer) else bits
        options = Options(goal, encodings or {}, tables, presolve=presolve, bias_bits=bits)
        return compile_program(program, options, weights or {}, self._notes_on(program))

    def _notes_on(self, program: Program) -> tuple[str, ...]:
        """What a report or a proof must say about where the program came from."""
        return (*self.notes, *filter(None, [self.origin.note]), *pooled(op.note for op in program.ops if op.note))


def _fraction(value: Any) -> Fraction:
    op = as_op(value)
    arithmetic.need_constant(op, "a bound or step")
    if op.shape:
        raise ModelError(f"a bound or step must be one number, not an array of shape {list(op.shape)}")
    return Fraction(constant(op).fractions()[0])
