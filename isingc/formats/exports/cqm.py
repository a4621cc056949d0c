"""A program as a dimod constrained quadratic model: its own variables and rows, with no penalty and no encoding."""

import math
from collections.abc import Hashable
from fractions import Fraction
from typing import Any

import numpy as np

from isingc.circuit.affine import Affine, alike, item_rows, offsets, runs
from isingc.errors import LimitError, ModelError, PrecisionError
from isingc.flat import flatten
from isingc.formats.exports.integer_program import IntegerProgram, Whole, scale_up
from isingc.ir import ops
from isingc.ir.demands import is_boolean
from isingc.ir.interpreter import run_ops
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers
from isingc.ir.op import (
    Op,
    blamed_on,
    constant,
    flat_bounds,
    loose_constant,
    schedule,
    spread,
    unknown_operands,
)
from isingc.ir.program import Program, element_names
from isingc.limits import MAX_LEVELS


def build_cqm(program: Program) -> Any:
    translator = _Translator(program)
    if program.objective:
        objective = translator.translate(program.objective)
        with blamed_on(program.objective.loc):
            translator.target.minimise(-objective if program.maximize else objective)
    for each in program.requirements:
        names = np.array([each.element_name(element) for element in range(each.holds.size)], object)
        with blamed_on(each.loc):
            translator.require(each.holds, np.arange(each.holds.size), names)
    return translator.target.cqm


class _Translator:
    """Each op becomes one polynomial for each of its elements, when something first needs it."""

    def __init__(self, program: Program) -> None:
        underscores = max((len(name) - len(name.lstrip("_")) for name in program.spans), default=0)
        self.program, self.target = program, IntegerProgram("_" * (underscores + 1))
        self._forms: dict[Op, Affine] = {}
        self._cases: dict[tuple[int, ...], Affine] = {}
        for variable in program.variables:
            with blamed_on(variable.loc):
                self._forms[variable] = self._declare(variable)

    def _declare(self, variable: ops.Variable) -> Affine:
        target, names = self.target, element_names(variable.name, variable.shape)
        labels: list[Hashable] = [self.program.origin.labels.get(name, name) for name in names]
        first, counts = (part[self.program.spans[variable.name]] for part in self.program.level_ranges)
        lo, hi = variable.at(first), variable.at(first + counts - 1)
        if variable.kind in ("bit", "spin"):  # dimod gives these no bounds
            forms = target.declare("BINARY" if variable.kind == "bit" else "SPIN", labels)
            held = np.flatnonzero(counts == 1)
            if len(held):
                target.constrain(forms[held] - lo[held], "==", [f"set {names[k]}" for k in held])
            return forms
        if lo.den == 1 and variable.step == 1:
            return target.declare("INTEGER", labels, lo.plain(), hi.plain())
        # dimod allows no product of a real, so the rest of the model reads its place on the grid.
        reals = target.declare("REAL", labels, lo.floats(), hi.floats())
        levels = target.declare("INTEGER", [f"{target.mark}level_{name}" for name in names], first, first + counts - 1)
        forms = levels * Numbers.of(variable.step) + Numbers.of(variable.lo)
        target.constrain(forms - reals, "==", [f"{target.mark}grid_{name}" for name in names])
        return forms

    def require(self, root: Op, elements: Array, names: Array) -> None:
        """A comparison, or an `all` of comparisons, becomes rows with no variable for its truth."""
        waiting = [(root, elements, names)]
        while waiting:
            op, elements, names = waiting.pop()
            x = op.operands[0] if op.operands and not op.is_constant else None
            if x and isinstance(op, ops.Gather):
                starts, picked = offsets(np.array([each.size for each in op.operands])), op.index.ravel()[elements]
                groups = alike(np.searchsorted(starts, picked, side="right") - 1)
                waiting += reversed([(op.operands[k], picked[own] - starts[k], names[own]) for k, own in groups])
            elif x and isinstance(op, ops.Extreme) and is_boolean(x):
                rows, width = item_rows(elements, x.shape[-1]), x.shape[-1]
                if op.largest:
                    self.target.constrain(self.translate(x)[rows].summed_by(width, len(elements)) - 1, ">=", [*names])
                else:
                    waiting.append((x, rows, np.repeat(names, width)))
            elif (
                x and isinstance(op, ops.Compare) and op.relation != "!=" and not (op.relation == ">" and x.is_inexact)
            ):
                self._require_relation(x, op.relation, elements, [*names])
            else:
                self.target.constrain(self.translate(op)[elements] - 1, "==", [*names])

    def _require_relation(self, x: Op, relation: str, elements: Array, names: list[str]) -> None:
        forms = self.translate(x)[elements].reduced()
        is_whole = forms.coef.is_exact and max(forms.coef.peak, forms.const.peak) < FLOAT64_EXACT
        if relation == ">":
            forms = self._as_whole(x)[0].forms[elements] - 1
        elif is_whole:  # so that no tolerance is needed to judge the row
            forms = scale_up(forms, forms.den)
        self.target.constrain(forms, "==" if relation == "==" else ">=", names)

    def translate(self, root: Op) -> Affine:
        for op in schedule([root], lambda each: () if each in self._forms else unknown_operands(each)):
            if op not in self._forms:
                with blamed_on(op.loc):
                    try:
                        self._forms[op] = self._translate(op) if op.size else Affine.constants(np.zeros(0, np.int64))
                    except (ModelError, LimitError, PrecisionError):
                        if (forms := self._list_cases(op)) is None:
                            raise
                        self._forms[op] = forms
        return self._forms[root]

    def _list_cases(self, op: Op) -> Affine | None:
        """For an op with no form of its own: its value under each assignment of the entries that it reads.

        None if there are too many. Ops that read the same entries share a bit for each assignment.
        """
        program, (first, counts) = self.program, self.program.level_ranges
        graph = flatten(Program(program.variables), [op])
        entries = np.flatnonzero(graph.needed_by(graph.watched[0][0])[: graph.entries] & (counts > 1))
        if op.is_constant or (count := math.prod(counts[entries].tolist())) > MAX_LEVELS:
            return None
        levels = np.repeat(first[:, None], count, axis=1)
        levels[entries] += np.indices(counts[entries].tolist()).reshape(len(entries), count)
        values: dict[Op, Numbers] = {
            each: each.at(levels[program.spans[each.name]].reshape(*each.shape, count)) for each in program.variables
        }
        if (key := tuple(entries.tolist())) not in self._cases:
            keys = Numbers.concatenate([each.reshape(-1, count) for each in values.values()])[entries]
            elements = Affine.concatenate([self._forms[each] for each in program.variables])[entries]
            self._cases[key] = self._add_cases(keys.moved(np.transpose), elements)
        run_ops(schedule([op]), values, program.exact)
        return _pick(self._cases[key], values[op].reshape(op.size, count).moved(np.transpose), op.size)

    def _translate(self, op: Op) -> Affine:
        if op.is_constant:
            return Affine.constants(constant(op) if op in self.program.exact else loose_constant(op))
        x, forms = op.operands[0], [self._forms[each] for each in op.operands]
        match op:
            case ops.Gather():
                return Affine.concatenate(forms)[op.index.ravel()]
            case ops.Add():
                return forms[0][spread(x.shape, op.shape)] + forms[1][spread(op.operands[1].shape, op.shape)]
            case ops.Multiply():
                return self._multiply(op, *(spread(each.shape, op.shape) for each in op.operands))
            case ops.MatMul():
                rows, columns, inner = np.indices((*op.shape, x.shape[1])).reshape(3, -1)
                products = self._multiply(op, rows * x.shape[1] + inner, inner * op.shape[1] + columns)
                return products.summed_by(x.shape[1], op.size)
            case ops.Sum():
                return forms[0].summed_by(x.shape[-1], op.size)
            case ops.Compare():
                return self._compare(self._as_whole(x)[0], op.relation)
            case ops.Rank():
                return self._rank(op)
            case ops.Extreme() | ops.ArgMax():
                return self._find_extreme(op)
            case ops.Floor():
                return self._floor(x).forms
            case ops.Remainder() if op.operands[1].is_constant:
                moduli = constant(op.operands[1]).reshape(-1)[spread(op.operands[1].shape, op.shape)]
                whole, den = self._as_whole(x, moduli.den)
                picks, divisors = spread(x.shape, op.shape), moduli.ceiling_on(den).data
                return forms[0][picks] - self.target.divide(whole.take(picks), divisors).forms * moduli
            case ops.OneHot():
                bits, rows, values = self.target.encode_one_hot(self._floor(x))
                kept = np.flatnonzero((values >= 0) & (values < op.shape[-1]))
                return bits[kept].summed((rows * op.shape[-1] + values)[kept], op.size)
            case ops.Lookup():
                return self._look_up(op)
            case ops.Function():
                whole, den = self._as_whole(x)
                bits, rows, values = self.target.encode_one_hot(whole)
                with np.errstate(all="ignore"):  # a guard keeps the argument from where the function is undefined
                    results = np.nan_to_num(op.evaluate(Numbers(values, den)).data, posinf=0, neginf=0)
                return (bits * results).summed(rows, op.size)
            case ops.Table():
                return self._tabulate(op)
        raise _no_form(f"`{type(op).__name__.lower()}`")

    def _as_whole(self, op: Op, den: int = 1) -> tuple[Whole, int]:
        """The op times a multiple of `den` that makes it whole, and that multiple."""
        forms = self.translate(op).reduced()
        if not forms.coef.is_exact:
            raise _no_form("a comparison, a rounding or a further product of unrounded values")
        den, limits = math.lcm(den, forms.den), flat_bounds(op)
        lo, hi = limits[:, 0].ceiling_on(den), -(-limits[:, -1]).ceiling_on(den)
        if max(lo.peak, hi.peak) >= FLOAT64_EXACT:
            raise PrecisionError("a CQM's floats cannot hold this value exactly", hint="round its data to fewer digits")
        return Whole(scale_up(forms, den), lo.data.astype(np.int64), hi.data.astype(np.int64)), den

    def _floor(self, op: Op) -> Whole:
        whole, den = self._as_whole(op)
        return self.target.divide(whole, np.full(op.size, den))

    def _make_linear(self, op: Op) -> Affine:
        if not self.target.is_linear(self._forms[op]):
            whole, den = self._as_whole(op)
            self._forms[op] = self.target.name_values(whole) * Numbers.of(Fraction(1, den))
        return self._forms[op]

    def _multiply(self, op: Op, left: Array, right: Array) -> Affine:
        is_scaling = any(not len(self._forms[each].cols) for each in op.operands)
        a, b = (self._forms[each] if is_scaling else self._make_linear(each) for each in op.operands)
        return self.target.multiply(a[left], b[right])

    def _compare(self, x: Whole, relation: str) -> Affine:
        zeros = np.zeros(len(x.lo), np.int64)
        if relation in (">=", ">"):
            return self.target.reaches(x, zeros + (relation == ">"))
        is_equal = self.target.reaches(x, zeros) - self.target.reaches(x, zeros + 1)
        return is_equal if relation == "==" else -is_equal + 1

    def _rank(self, op: ops.Rank) -> Affine:
        (whole, den), count = self._as_whole(op.operands[0]), op.cuts.shape[-1]
        cuts = np.broadcast_to(op.cuts.ceiling_on(den).data, (*op.shape, count)).ravel()
        each = whole.take(np.repeat(spread(op.operands[0].shape, op.shape), count))
        return self.target.reaches(each, cuts).summed_by(count, op.size)

    def _find_extreme(self, op: ops.Extreme | ops.ArgMax) -> Affine:
        x, width = op.operands[0], op.operands[0].shape[-1]
        if isinstance(op, ops.Extreme) and is_boolean(x):
            total = Whole(self._forms[x].summed_by(width, op.size), np.zeros(op.size, int), np.full(op.size, width))
            return self.target.reaches(total, np.full(op.size, 1 if op.largest else width))
        (forms, lo, hi), den = self._as_whole(x)
        is_least = isinstance(op, ops.Extreme) and not op.largest
        value, index = self.target.find_largest(Whole(-forms, -hi, -lo) if is_least else Whole(forms, lo, hi), width)
        return index if isinstance(op, ops.ArgMax) else value * Numbers.of(Fraction(-1 if is_least else 1, den))

    def _look_up(self, op: ops.Lookup) -> Affine:
        """The sum, over every way to index, of that entry of the table times the bits that pick it."""
        owners, places, picked = np.arange(op.size), op.base.ravel(), None
        for index, pick, stride, length in zip(op.operands[1:], op.picks, op.strides, op.lengths, strict=True):
            bits, rows, values = self.target.encode_one_hot(self._floor(index))
            starts, picks = offsets(np.bincount(rows)), np.broadcast_to(pick, op.shape).ravel()[owners]
            counts = starts[picks + 1] - starts[picks]
            earlier, own = np.repeat(np.arange(len(owners)), counts), runs(starts[picks], counts)
            owners, places = owners[earlier], places[earlier] + stride * values[own].clip(0, length - 1)
            picked = bits[own] if picked is None else self.target.multiply(self._name_bits(picked)[earlier], bits[own])
        assert picked is not None
        table = self._forms[op.operands[0]]
        if len(table.cols):
            table, picked = self._make_linear(op.operands[0]), self._name_bits(picked)
        return self.target.multiply(picked, table[places]).summed(owners, op.size)

    def _name_bits(self, bits: Affine) -> Affine:
        zeros = np.zeros(len(bits), np.int64)
        return bits if self.target.is_linear(bits) else self.target.name_values(Whole(bits, zeros, zeros + 1))

    def _tabulate(self, op: ops.Table) -> Affine:
        results, *arguments = (self._forms[each] for each in op.operands)
        return _pick(self._add_cases(op.keys, Affine.concatenate(arguments)), results.const, op.size)

    def _add_cases(self, keys: Numbers, arguments: Affine) -> Affine:
        """A bit for each row of keys. Just one is set, and its key is the arguments."""
        bits = self.target.add_bits("case", keys.shape[0])
        self.target.constrain(bits.summed_by(len(bits), 1) - 1, "==")
        self.target.constrain(_pick(bits, keys, len(arguments)) - arguments, "==")
        return bits


def _pick(cases: Affine, values: Numbers, size: int) -> Affine:
    """The row of `size` values whose bit is set."""
    rows, columns = np.divmod(np.arange(len(cases) * size), size)
    return (cases[rows] * values.reshape(-1)).summed(columns, size)


def _no_form(what: str) -> ModelError:
    return ModelError(
        f"a CQM cannot state {what}, and this depends on too many assignments to list",
        hint="give the function a `step`, or use `compile` for a BQM",
    )
