"""An integer program under construction, and the textbook ways to state logic in one.

A polynomial of degree 2 is an `Affine` whose columns are *monomials*: variables, or products of two. Every variable
that is added here is determined by the earlier ones, so the user's assignments and the solutions match one to one.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, runs
from isingc.errors import LimitError, PrecisionError
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers
from isingc.limits import MAX_LEVELS


class Whole(NamedTuple):
    """Polynomials with whole values, each from its `lo` to its `hi`."""

    forms: Affine
    lo: Array
    hi: Array

    def take(self, rows: Array) -> "Whole":
        return Whole(self.forms[rows], self.lo[rows], self.hi[rows])


class IntegerProgram:
    def __init__(self, mark: str) -> None:
        """`mark` begins the label of every variable and row that is added here."""
        import dimod

        self.mark = mark
        self.cqm: Any = dimod.ConstrainedQuadraticModel()
        self._monomials: list[tuple[Hashable, ...]] = []
        self._products: dict[tuple[int, int], int] = {}
        self._groups: dict[object, Array] = {}  # the one-hot bits of a polynomial
        self._uses = Counter[str]()

    def declare(self, vartype: str, labels: Sequence[Hashable], lo: Any = None, hi: Any = None) -> Affine:
        ends = (np.broadcast_to(end, len(labels)).tolist() for end in (lo, hi))
        for label, least, most in zip(labels, *ends, strict=True):
            if vartype == "INTEGER" and max(-least, most) >= FLOAT64_EXACT:
                raise PrecisionError("a CQM cannot hold integers this large")
            self.cqm.add_variable(vartype, label, lower_bound=least, upper_bound=most)
        self._monomials += [(label,) for label in labels]
        return Affine.of_bits(np.arange(len(self._monomials) - len(labels), len(self._monomials)))

    def _name(self, role: str, count: int) -> list[str]:
        self._uses[role] += count
        return [f"{self.mark}{role}{number}" for number in range(self._uses[role] - count, self._uses[role])]

    def add_bits(self, role: str, count: int) -> Affine:
        return self.declare("BINARY", self._name(role, count))

    def add_integers(self, role: str, lo: Array, hi: Array) -> Affine:
        return self.declare("INTEGER", self._name(role, len(lo)), lo, hi)

    def _list_terms(self, forms: Affine) -> list[tuple[list[tuple[Any, ...]], float]]:
        """Each row's terms as dimod takes them, and its constant. dimod refuses the square of a bit or a spin."""
        terms = [
            (*self._monomials[column], bias)
            for column, bias in zip(forms.cols.tolist(), forms.coef.floats().tolist(), strict=True)
        ]
        for at in [at for at, term in enumerate(terms) if len(term) == 3 and term[0] == term[1]]:
            kept = {"BINARY": 1, "SPIN": 0}.get(self.cqm.vartype(terms[at][0]).name, 2)
            terms[at] = (*terms[at][:kept], terms[at][2])
        stops = forms.indptr.tolist()
        return [(terms[stops[k] : stops[k + 1]], constant) for k, constant in enumerate(forms.const.floats().tolist())]

    def minimise(self, form: Affine) -> None:
        ((terms, constant),) = self._list_terms(form)
        self.cqm.set_objective([*terms, (constant,)])

    def constrain(self, forms: Affine, sense: str, names: Sequence[str] | None = None) -> None:
        """Each form is `>=` or `==` 0. A name that repeats gets a number, since labels must differ."""
        for name, (terms, constant) in zip(
            names or self._name("row", len(forms)), self._list_terms(forms), strict=True
        ):
            if not terms and (constant >= 0 if sense == ">=" else constant == 0):
                continue
            self._uses[f" {name}"] += 1
            label = name if (uses := self._uses[f" {name}"]) == 1 else f"{name}#{uses}"
            if sense == ">=" and all(term[-1] < 0 for term in terms):  # a budget reads better as `w @ x <= limit`
                self.cqm.add_constraint_from_iterable([(*t[:-1], -t[-1]) for t in terms], "<=", constant, label)
            else:
                self.cqm.add_constraint_from_iterable(terms, sense, 0 - constant, label)

    def is_linear(self, forms: Affine) -> bool:
        return all(len(self._monomials[column]) == 1 for column in np.unique(forms.cols).tolist())

    def multiply(self, a: Affine, b: Affine) -> Affine:
        """Row by row. Unless one is constant, both must be linear."""
        if not len(a.cols) or not len(b.cols):
            return a * b.const if len(a.cols) else b * a.const
        repeats = b.lengths[a.rows]
        first, second = np.repeat(np.arange(len(a.cols)), repeats), runs(b.indptr[a.rows], repeats)
        pairs = np.sort([a.cols[first], b.cols[second]], axis=0)
        columns = np.array([self._find_product(*pair) for pair in pairs.T.tolist()], np.int64)
        products = Affine.from_terms(a.rows[first], columns, a.coef[first] * b.coef[second], len(a))
        return products + a * b.const + (b - b.const) * a.const

    def _find_product(self, first: int, second: int) -> int:
        if (first, second) not in self._products:
            self._products[first, second] = len(self._monomials)
            self._monomials.append(self._monomials[first] + self._monomials[second])
        return self._products[first, second]

    def name_values(self, x: Whole) -> Affine:
        """A variable that equals each polynomial, so that it can be multiplied again."""
        values = self.add_integers("value", x.lo, x.hi)
        self.constrain(x.forms - values, "==")
        return values

    def reaches(self, x: Whole, cuts: Array) -> Affine:
        """Bits that are 1 just where each polynomial is at least its cut, by two big-M rows."""
        is_open = (x.lo < cuts) & (cuts <= x.hi)
        settled, simple, hard = (
            np.flatnonzero(each) for each in (~is_open, is_open & (x.hi - x.lo == 1), is_open & (x.hi - x.lo > 1))
        )
        (forms, lo, hi), cut = x.take(hard), cuts[hard].astype(np.int64)
        bits = self.add_bits("reaches", len(hard))
        self.constrain(forms - lo - bits * (cut - lo), ">=")
        self.constrain(bits * (hi - cut + 1) - forms + (cut - 1), ">=")
        constants = Affine.constants((cuts <= x.lo)[settled].astype(np.int64))
        return Affine.assembled([(settled, constants), (simple, x.forms[simple] - x.lo[simple]), (hard, bits)])

    def divide(self, x: Whole, divisors: Array) -> Whole:
        """The quotients, rounded down."""
        if (divisors == 1).all():
            return x
        quotients = self.add_integers("quotient", x.lo // divisors, x.hi // divisors)
        self.constrain(x.forms - quotients * divisors, ">=")
        self.constrain(quotients * divisors - x.forms + (divisors - 1), ">=")
        return Whole(quotients, x.lo // divisors, x.hi // divisors)

    def encode_one_hot(self, x: Whole) -> tuple[Affine, Array, Array]:
        """A bit for each value that each polynomial can take, with the row and the value of each bit."""
        counts = x.hi - x.lo + 1
        if counts.max() > MAX_LEVELS:
            raise LimitError(f"in a CQM, an index or a function's argument may take at most {MAX_LEVELS:,} values")
        groups = []
        for row, key in enumerate(zip(x.forms.keys(), x.forms.const.data.tolist(), x.lo, x.hi, strict=True)):
            if key not in self._groups:
                bits = self.add_bits("is", counts[row])
                values = np.arange(x.lo[row], x.hi[row] + 1)
                self.constrain(bits.summed_by(len(bits), 1) - 1, "==")
                self.constrain((bits * values).summed_by(len(bits), 1) - x.forms.row(row), "==")
                self._groups[key] = bits.cols
            groups.append(self._groups[key])
        return Affine.of_bits(np.concatenate(groups)), np.repeat(np.arange(len(counts)), counts), runs(x.lo, counts)

    def find_largest(self, x: Whole, width: int) -> tuple[Affine, Affine]:
        """The largest of each run of `width` polynomials, and the lowest index at which it stands."""
        count, lo, hi = len(x.lo) // width, x.lo.reshape(-1, width).max(1), x.hi.reshape(-1, width).max(1)
        owners, index = np.divmod(np.arange(count * width), width)
        walls = self.add_bits("later", count * (width - 1))  # for each index but the last: the largest comes later
        padded = Affine.concatenate([walls, Affine.constants(np.array([0, 1]))])
        is_later = padded[np.where(index < width - 1, owners * (width - 1) + index, len(walls))]
        is_here = padded[np.where(index > 0, owners * (width - 1) + index - 1, len(walls) + 1)] - is_later
        largest = self.add_integers("largest", lo, hi)
        lead = largest[owners] - x.forms
        self.constrain(is_here[np.flatnonzero((index > 0) & (index < width - 1))], ">=")
        self.constrain(lead - is_later, ">=")
        self.constrain((-is_here + 1) * (hi[owners] - x.lo) - lead, ">=")
        return largest, is_later.summed_by(width, count)


def scale_up(forms: Affine, den: int) -> Affine:
    """Times `den`, which is a multiple of their denominator."""
    factor = Numbers.of(den // forms.den)
    return Affine(forms.indptr, forms.cols, *(Numbers(part.data) * factor for part in (forms.coef, forms.const)))
