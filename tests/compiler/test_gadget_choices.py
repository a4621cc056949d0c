"""Each of these fails if one optimisation in the choice of gadgets, or of whole models, is switched off."""

import numpy as np
import pytest

import isingc as ic
from isingc.penalties import cost


@pytest.mark.parametrize("rows", [1, 65, 2000])
def test_like_rows_share_one_synthesised_gadget(rows):
    compiled = ic.parse(f"var x: bit[{rows}, 3]\noutput y = sum(x, axis=1) >= 2").compile(tables=False)
    assert compiled.report.ancillas == rows and compiled.report.gadgets["synthesised"].count == rows
    assert compiled.verify(method="gadget by gadget").ok


def test_rows_of_several_kinds_each_get_their_own_gadget():
    source = (
        "var x: bit[90, 3]\nw = [[1, 1, 1], [2, 1, 1], [1, -1, 2]][range(90) % 3]\noutput y = sum(w * x, axis=1) >= 2"
    )
    compiled = ic.parse(source).compile(tables=False)
    assert compiled.report.gadgets["synthesised"].count == 90 and compiled.verify(method="gadget by gadget").ok


def test_the_cost_model_counts_the_range_of_the_coefficients():
    def estimate(row):
        model = (
            ic.parse(f"var x: bit[20]\nrequire a: {row}").compile(tables=False, weights={"a": 1}).lowering.unweighted
        )
        return len(model.bits), cost.estimated_qubits(model)

    narrow, wide = estimate("sum(x) == 10"), estimate("(range(20) + 1000) @ x == 10095")
    assert narrow[0] == wide[0] and wide[1] > 1.2 * narrow[1]


def test_float_terms_that_cancel_leave_no_coupler():
    model = ic.Model()
    x, w = model.bit("x", 2), np.sqrt([2, 3, 7])
    model.minimize(ic.sum(ic.stack([x[0]] * 3) * [w[0], w[1], -w[0] - w[1]] * (w[2] * x[1])) + w[:2] @ x)
    assert model.compile().bqm.num_interactions == 0


def test_a_line_of_one_hot_bits_needs_no_couplers_in_the_objective():
    source = "var x: bit[4]\nrequire one: sum(x) == 1\nminimize x @ x + 3 * x[0] - 50 * sum(x) ** 2"
    assert ic.parse(source).compile(weights={"one": 4}).report.coupler_range == (8, 8)
