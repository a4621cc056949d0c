"""The baseline: a QUBO as a careful person writes it by hand.

Categories are one-hot. A comparison is a squared equation with a binary number whose top bit is the answer (after
Singh, Saeedi and Zhang, arXiv 2602.13536). Decided comparisons are folded, common factors are divided out, and every
penalty gets one weight. Unless another is given, that is the objective's range plus 1.

A linear form is a NumPy vector: its constant, then a coefficient for each bit that the model may come to have.
"""

from typing import Any

import dimod
import numpy as np

Form = Any


class ByHand:
    def __init__(self, capacity: int = 1600) -> None:
        self.one = np.eye(1, capacity + 1, dtype=np.int64)[0]
        self._count = 0
        self._zeros: list[Form] = []
        self._products: list[tuple[Form, Form]] = []
        self.declared: dict[str, Form] = {}  # the bits of each variable; a row for each element of a category

    def bits(self, count: int) -> Form:
        self._count += count
        return np.eye(count, len(self.one), self._count - count + 1, dtype=np.int64)

    def number(self, top: int) -> Form:
        powers = 2 ** np.arange(int(top).bit_length())
        return np.minimum(powers, top + 1 - powers) @ self.bits(len(powers))

    def category(self, count: int) -> Form:
        bits = self.bits(count)
        self._zeros.append(bits.sum(axis=0) - self.one)
        return bits

    def is_nonnegative(self, form: Form) -> Form:
        form, lo, hi = _in_lowest_terms(form)
        if lo >= 0 or hi < 0:
            return self.one * (lo >= 0)
        power, answer = 1 << max(hi, -lo - 1).bit_length(), self.bits(1)[0]
        self._zeros.append(form + power * (self.one - answer) - self.number(power - 1))
        return answer

    def require_zero(self, form: Form) -> None:
        self._zeros.append(form)

    def require_nonnegative(self, form: Form) -> None:
        form, lo, hi = _in_lowest_terms(form)
        if lo < 0:
            self._zeros.append(form - self.number(hi))

    def minimising(self, products: list[tuple[Form, Form]], **declared: Form) -> "ByHand":
        """The objective is the sum of the products."""
        self._products, self.declared = products, {name: np.array(forms) for name, forms in declared.items()}
        return self

    def decode(self, bits: Any) -> dict[str, Any] | None:
        """The variables' values in one read, or None if a category is not one-hot."""
        values = {name: forms[..., 1 : self._count + 1] @ bits for name, forms in self.declared.items()}
        if any(value.ndim > 1 and (value.sum(axis=1) != 1).any() for value in values.values()):
            return None
        return {name: value.argmax(axis=1) if value.ndim > 1 else value for name, value in values.items()}

    def bqm(self, weight: float | None = None) -> Any:
        used, products = slice(self._count + 1), self._products
        objective = _as_bqm(sum((np.outer(a[used], b[used]) for a, b in products), np.zeros((used.stop, used.stop))))
        zeros = np.array(self._zeros, float)[:, used]
        weight = weight or 1 + sum(map(abs, [*objective.linear.values(), *objective.quadratic.values()]))
        total = objective + weight * _as_bqm(zeros.T @ zeros)
        total.remove_interactions_from([pair for pair, bias in total.quadratic.items() if abs(bias) < 1e-9])
        return total


def _in_lowest_terms(form: Form) -> tuple[Form, int, int]:
    form = form // max(np.gcd.reduce(form[1:]), 1)
    return form, int(form[0] + np.minimum(form[1:], 0).sum()), int(form[0] + np.maximum(form[1:], 0).sum())


def _as_bqm(square: Any) -> Any:
    return dimod.BQM(square[0, 1:] + square[1:, 0], square[1:, 1:], square[0, 0], "BINARY")
