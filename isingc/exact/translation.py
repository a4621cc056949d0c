"""From the flat form to a CP-SAT model, with one variable for each node.

The model is a relaxation: every feasible assignment is a solution, whose objective is within `objective.error` of the
true one. Where the graph is exact, so is the model. Elsewhere a comparison that is too close to call may go either way.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from isingc.errors import PrecisionError
from isingc.exact.curves import Bracket
from isingc.exact.fixed_point import (
    OBJECTIVE_BITS,
    SUM_BITS,
    VARIABLE_BITS,
    Fixed,
    combine,
    scale_for,
    shorten,
)
from isingc.exact.sums import SumReader
from isingc.flat import Graph, Kind, Relation, Sums
from isingc.flat.graph import FLOAT_ERROR
from isingc.flat.logic import FLOAT_MARGIN
from isingc.flat.unary import Unary
from isingc.ir.curves import CURVES
from isingc.ir.numbers import Array

_PRICED_BITS = OBJECTIVE_BITS // 2
_MOST_POINTS = 512  # of a curve's argument, each of which takes a literal
_weighted_sum = cp_model.LinearExpr.weighted_sum


class Translation:
    def __init__(self, graph: Graph, unary: Unary, has_time: Callable[[], bool] = lambda: True) -> None:
        """Raises TimeoutError as soon as `has_time` says no."""
        self.graph, self.model = graph, cp_model.CpModel()
        self.nodes: list[Fixed] = []
        self.is_cut = False  # whether assignments that the interpreter has seen were taken out of the model since
        self.brackets: list[Bracket] = []
        self._unary, self._variables, self._level_literals = unary, dict[Any, Any](), dict[int, list[Any]]()
        # A real node that only the objective reads can afford more bits.
        read = np.concatenate([graph.arguments.forms.cols, graph.constraints.sums.forms.cols])
        self._is_only_priced = np.bincount(read, minlength=len(graph)) == 0
        self._lo, self._hi = graph.lo.tolist(), graph.hi.tolist()
        # An entry that is asked for its value, or that picks from a table, gets a literal for each level.
        is_asked = np.isin(graph.kinds, (Kind.EQUAL, Kind.LOOKUP)) & (unary.owners >= 0)
        is_category = np.isin(unary.owners, unary.owners[is_asked]).tolist()
        arguments, starts = self._reader(graph.arguments), graph.first_argument.tolist()
        for node, kind in enumerate(graph.kinds.tolist()):
            if not node % 256 and not has_time():
                raise TimeoutError
            if kind == Kind.VARIABLE:
                self.nodes.append(self._new_whole(node))
            elif is_category[node]:
                self.nodes.append(self._by_levels(node))
            else:
                # A `select` has an index, and a product two factors, each of which is in units of its own.
                own, apart = range(*starts[node : node + 2]), kind in (Kind.SELECT, Kind.PRODUCT)
                xs = arguments.read(own[:1]) + arguments.read(own[1:]) if apart else arguments.read(own)
                self.nodes.append(self._translate(node, Kind(kind), xs))
        rows = self._reader(graph.constraints.sums)
        for row, relation in enumerate(graph.constraints.relations.tolist()):
            self._require(rows.read([row])[0], relation)
        (self.objective,) = self._reader(graph.objective).read([0], OBJECTIVE_BITS)

    @property
    def largest(self) -> float:
        """The size of the largest exact sum, but for the objective. The others have at most `SUM_BITS`."""
        sums = Sums.concatenate([self.graph.arguments, self.graph.constraints.sums])
        return float(np.abs(self.graph.span(sums[np.flatnonzero(sums.is_exact)])).max(initial=0))

    @property
    def entries(self) -> list[Any]:
        return [node.expr for node in self.nodes[: self.graph.entries]]

    def read(self, sums: Sums) -> list[Fixed]:
        """Sums over the graph's nodes, such as those of a watched op."""
        reader = self._reader(sums)
        return [reader.read([row])[0] for row in range(len(sums))]

    def _reader(self, sums: Sums) -> SumReader:
        return SumReader(self.graph, sums, self.nodes, self._as_variable)

    def _require(self, x: Fixed, relation: int) -> None:
        # The flat form turns a strict comparison of floats into a wide one with a margin, which is taken back here.
        slop = x.slop and x.slop + math.ceil(4 * FLOAT_MARGIN * x.scale)
        if relation == Relation.UNEQUAL:
            self.model.add(True if slop else x.expr != 0)
        else:
            self.model.add_linear_constraint(x.expr, -min(slop, 2**61), slop if relation == Relation.EQUAL else 2**61)

    def _new_whole(self, node: int) -> Fixed:
        lo, hi = int(self._lo[node]), int(self._hi[node])
        return Fixed(self.model.new_int_var(lo, hi, ""), lo, hi)

    def _new_like(self, values: Sequence[Fixed], lo: int, hi: int) -> Fixed:
        return Fixed(self.model.new_int_var(lo, hi, ""), lo, hi, values[0].scale, max(each.error for each in values))

    def _as_variable(self, x: Fixed) -> Any:
        """Equal expressions share one, so that CP-SAT sees a square as a square."""
        if isinstance(x.expr, cp_model.IntVar):
            return x.expr
        flat = cp_model.FlatIntExpr(x.expr) if not isinstance(x.expr, int) else None
        key = (tuple(each.index for each in flat.vars), tuple(flat.coeffs), flat.offset) if flat is not None else x.expr
        if key not in self._variables:
            self._variables[key] = self.model.new_int_var(x.lo, x.hi, "")
            self.model.add(self._variables[key] == x.expr)
        return self._variables[key]

    def _choose_one(self, variable: Any, values: Iterable[int]) -> list[Any]:
        """A literal for each value, of which the variable takes exactly one."""
        values = list(values)
        literals = [self.model.new_bool_var("") for _ in values]
        self.model.add_exactly_one(literals)
        for literal, value in zip(literals, values, strict=True):
            self.model.add(variable == value).only_enforce_if(literal)
            self.model.add(variable != value).only_enforce_if(~literal)
        return literals

    def _by_levels(self, node: int) -> Fixed:
        """For a node that depends on one category: a sum over the literals of its levels."""
        entry = int(self._unary.owners[node])
        variable, first, last, *_ = self.nodes[entry]
        if entry not in self._level_literals:
            self._level_literals[entry] = self._choose_one(variable, range(first, last + 1))
        literals = self._level_literals[entry]
        values = self._unary.values[self._unary.rows[node], : len(literals)].astype(np.int64)
        used = np.flatnonzero(values).tolist()
        if len(used) == 1 and values[used[0]] == 1:
            return Fixed(literals[used[0]], 0, 1)
        result = self.model.new_int_var_from_domain(cp_model.Domain.from_values(np.unique(values).tolist()), "")
        self.model.add(result == _weighted_sum([literals[level] for level in used], values[used].tolist()))
        return Fixed(result, int(values.min()), int(values.max()))

    def _translate(self, node: int, kind: Kind, xs: list[Fixed]) -> Fixed:
        model, x, table = self.model, xs[0], self.graph.table(node)
        match kind:
            case Kind.AT_LEAST:
                return Fixed(self._reaches(x, 0), 0, 1)
            case Kind.EQUAL:
                is_zero = model.new_bool_var("")
                if not x.slop:  # the values of one expression become the literals of one variable
                    offset = cp_model.FlatIntExpr(x.expr).offset
                    x = x._replace(
                        expr=self._as_variable(Fixed(x.expr - offset, x.lo - offset, x.hi - offset)) + offset
                    )
                model.add_linear_constraint(x.expr, -x.slop, x.slop).only_enforce_if(is_zero)
                model.add(True if x.slop else x.expr != 0).only_enforce_if(~is_zero)
                return Fixed(is_zero, 0, 1)
            case Kind.RANK:
                result = self._new_whole(node)
                reached = [self._reaches(x, cut) for cut in table[result.lo : result.hi].tolist()]
                for earlier, later in pairwise(reached):
                    model.add_implication(later, earlier)
                model.add(result.expr == cp_model.LinearExpr.sum(reached) + result.lo)
                return result
            case Kind.FLOOR:
                return self._divide(x, float(table[0]))[0]
            case Kind.REMAINDER:
                return self._stored(self._divide(x, float(table[0]))[1])
            case Kind.PRODUCT:
                return self._stored(
                    self._multiply(
                        *(xs if self.graph.is_whole[node] else (shorten(model, each, SUM_BITS // 2) for each in xs))
                    )
                )
            case Kind.MAX:
                return self._stored(self._maximum(xs))
            case Kind.ARGMAX:
                return self._argmax(node, xs)
            case Kind.SELECT:
                return self._stored(self._select(x, xs[1:]))
            case Kind.LOOKUP:
                return self._look_up(node, xs, table)
            case Kind.ROW:
                return self._find_row(node, xs, table)
            case Kind.LOG_SUM_EXP:
                return self._log_sum_exp(xs)
        return self._curve(kind.name.lower(), x, (self._lo[node], self._hi[node]), self._bits_for(node))

    def _bits_for(self, node: int) -> int:
        return _PRICED_BITS if self._is_only_priced[node] else VARIABLE_BITS

    def _shortened(self, x: Fixed) -> Fixed:
        return shorten(self.model, x, VARIABLE_BITS)

    def _stored(self, x: Fixed) -> Fixed:
        """As a node that later sums can read: one variable, and a short one unless it is exact."""
        return self._shortened(x) if x.error or x.scale != 1 else x._replace(expr=self._as_variable(x))

    def _reaches(self, x: Fixed, cut: float) -> Any:
        is_reached, scaled = self.model.new_bool_var(""), min(max(cut * x.scale, x.lo - x.slop - 2), x.hi + x.slop + 2)
        level, slop = math.ceil(scaled), x.slop and x.slop + 2
        self.model.add(x.expr >= level - slop).only_enforce_if(is_reached)
        self.model.add(x.expr < level + slop).only_enforce_if(~is_reached)
        return is_reached

    def _divide(self, x: Fixed, divisor: float) -> tuple[Fixed, Fixed]:
        """The quotient and the remainder."""
        if x.error and x.size / divisor > 2.0**SUM_BITS:
            raise PrecisionError("a value that this program rounds has too many digits for a proof")
        if x.error and divisor * x.scale > 2.0 ** (SUM_BITS + 1):
            x = combine([self._shortened(x)], [1.0], scale=scale_for(divisor, SUM_BITS))
        step = max(1, round(divisor * x.scale))
        if x.error:
            x = x._replace(
                error=x.error + (x.size / divisor + 1) * (abs(step / x.scale - divisor) + FLOAT_ERROR * divisor)
            )
        lo, hi = math.floor((x.lo - x.slop) / step) - 1, math.floor((x.hi + x.slop) / step) + 1
        quotient = self.model.new_int_var(lo, hi, "")
        rest = x._replace(expr=x.expr - step * quotient, lo=-x.slop, hi=step - 1 + x.slop)
        self.model.add_linear_constraint(rest.expr, rest.lo, rest.hi)
        return Fixed(quotient, lo, hi), rest

    def _multiply(self, a: Fixed, b: Fixed) -> Fixed:
        left, right = self._as_variable(a), self._as_variable(b)
        corners = [p * q for p in (a.lo, a.hi) for q in (b.lo, b.hi)]
        lo, hi = max(min(corners), 0) if left is right else min(corners), max(corners)
        product = self.model.new_int_var(lo, hi, "")
        self.model.add_multiplication_equality(product, [left, right])
        return Fixed(product, lo, hi, a.scale * b.scale, a.size * b.error + b.size * a.error)

    def _maximum(self, xs: list[Fixed]) -> Fixed:
        result = self._new_like(xs, max(x.lo for x in xs), max(x.hi for x in xs))
        self.model.add_max_equality(result.expr, list(map(self._as_variable, xs)))
        return result

    def _argmax(self, node: int, xs: list[Fixed]) -> Fixed:
        model, top, result = self.model, self._maximum(xs), self._new_whole(node)
        for place, (x, wins) in enumerate(zip(xs, self._choose_one(result.expr, range(len(xs))), strict=True)):
            model.add(x.expr >= top.expr - 2 * top.slop).only_enforce_if(wins)
            if not top.slop and place < len(xs) - 1:  # a tie goes to the lowest index
                model.add(x.expr < top.expr).only_enforce_if(self._reaches(result, place + 1))
        return result

    def _clipped(self, index: Fixed, length: int) -> Any:
        if index.error:
            raise PrecisionError("an index in this program has too many digits for a proof")
        if index.lo < 0:
            index = self._maximum([index, Fixed(0, 0, 0)])
        if index.hi >= length:
            excess = self._maximum([Fixed(index.expr - length + 1, index.lo - length + 1, index.hi), Fixed(0, 0, 0)])
            index = Fixed(index.expr - excess.expr, min(index.lo, length - 1), length - 1)
        return self._as_variable(index)

    def _select(self, index: Fixed, options: list[Fixed]) -> Fixed:
        result = self._new_like(options, min(x.lo for x in options), max(x.hi for x in options))
        self.model.add_element(self._clipped(index, len(options)), list(map(self._as_variable, options)), result.expr)
        return result

    def _look_up(self, node: int, indexes: list[Fixed], table: Array) -> Fixed:
        shape, values = table[: len(indexes)].astype(int).tolist(), table[len(indexes) :]
        size = float(np.abs(values).max())
        scale = 1.0 if self.graph.is_whole[node] else scale_for(size, self._bits_for(node))
        units = np.rint(values * scale).astype(np.int64)
        error = 0.0 if self.graph.is_whole[node] else float(np.abs(units / scale - values).max()) + FLOAT_ERROR * size
        result = self.model.new_int_var_from_domain(cp_model.Domain.from_values(np.unique(units).tolist()), "")
        variables = list(map(self._clipped, indexes, shape))
        if len(variables) == 1:
            self.model.add_element(variables[0], units.tolist(), result)
        else:
            rows = np.column_stack([np.indices(shape).reshape(len(shape), -1).T, units])
            self.model.add_allowed_assignments([*variables, result], rows.tolist())
        return Fixed(result, int(units.min()), int(units.max()), scale, error)

    def _find_row(self, node: int, xs: list[Fixed], table: Array) -> Fixed:
        if any(x.error for x in xs):
            raise PrecisionError("the arguments of a table in this program have too many digits for a proof")
        model, keys, result = self.model, table.reshape(-1, len(xs)).astype(np.int64), self._new_whole(node)
        variables, is_listed = list(map(self._as_variable, xs)), model.new_bool_var("")
        rows = np.column_stack([keys, np.arange(len(keys))]).tolist()
        model.add_allowed_assignments([*variables, result.expr], rows).only_enforce_if(is_listed)
        model.add_forbidden_assignments(variables, keys.tolist()).only_enforce_if(~is_listed)
        model.add(result.expr == 0).only_enforce_if(~is_listed)
        return result

    def _curve(self, name: str, x: Fixed, ends: tuple[float, float], bits: int = VARIABLE_BITS) -> Fixed:
        wider = (ends[0] - FLOAT_ERROR * abs(ends[0]), ends[1] + FLOAT_ERROR * abs(ends[1]))
        self.brackets.append(Bracket(self.model, CURVES[name].apply, x, wider, bits, self._list_values(x)))
        return self.brackets[-1].value

    def _list_values(self, x: Fixed) -> set[int]:
        """Every value that `x.expr` can take, or nothing if they are many."""
        flat = cp_model.FlatIntExpr(x.expr)
        values = {flat.offset}
        for variable, factor in zip(flat.vars, flat.coeffs, strict=True):
            domain = list(variable.proto.domain)
            if (domain[-1] - domain[0] + 1) * len(values) > 64 * _MOST_POINTS:
                return set()
            values = {value + factor * step for value in values for step in range(domain[0], domain[-1] + 1)}
        return values if len(values) <= _MOST_POINTS else set()

    def _log_sum_exp(self, xs: list[Fixed]) -> Fixed:
        """As `top + log(sum(exp(x - top)))`, whose parts all have narrow ranges."""
        top = self._maximum(xs)
        gaps = [Fixed(x.expr - top.expr, x.lo - top.hi, 0, x.scale, x.error + top.error) for x in xs]
        total = combine([self._curve("exp", gap, (0.0, 1.0)) for gap in gaps], [1.0] * len(xs))
        parts = [self._shortened(top), self._curve("log", total, (0.0, math.log(len(xs))))]
        return self._shortened(combine(parts, [1.0, 1.0]))
