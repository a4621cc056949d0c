"""Wide numbers: no row that is squared passes the limit, and the meaning stays exact."""

import numpy as np
import pytest
from circuits import check_every_pass

import isingc as ic

USES = {
    "at most": lambda m, s, t, at: m.require(s <= at),
    "at least": lambda m, s, t, at: m.require(s >= at),
    "between": lambda m, s, t, at: m.require((at - abs(at) // 2 <= s) & (s <= at + 5)),
    "equal": lambda m, s, t, at: m.require(s == at),
    "unequal": lambda m, s, t, at: m.require(s != at),
    "threshold": lambda m, s, t, at: m.output("y", [s >= at, t < s]),
    "one-sided": lambda m, s, t, at: m.require((s >= at) | (t >= at)),
    "staircase": lambda m, s, t, at: m.output("y", (s == at) + 2 * (s > at // 2)),
    "rectifier": lambda m, s, t, at: m.output("y", [ic.relu(s - at), abs(t)]),
    "quotient": lambda m, s, t, at: m.output("y", [s // (abs(at) // 9 + 3), t % 7, s // 16]),
    "maximum": lambda m, s, t, at: m.output("y", [ic.max([s, t, at]), ic.min([s, t, -s, at, 0])]),
    "argmax": lambda m, s, t, at: m.output("y", ic.argmax([t, s, at, s])),
    "product": lambda m, s, t, at: m.output("y", ic.relu(s - at) * t > at),
}


def wide_model(use, digits, seed):
    """With too many assignments for a table; and some of them, the first of which puts the sum exactly on its bound."""
    rng, model = np.random.default_rng(seed), ic.Model()
    x = ic.concat([model.bit("x", 14), model.int("n", -2, 9, 1), model.choice("k", 3, 1)])
    w, v = ([int.from_bytes(rng.bytes(16)) % 2**digits - 2 ** (digits - 1) for _ in range(16)] for _ in range(2))
    levels = model.program.random_levels(rng, 60)
    levels[:, 1:17] = np.where(np.eye(16, dtype=bool), levels[:, 1:17], levels[:, :1])
    at = sum(a * b for a, b in zip(w, (levels[:, 0] - 2 * (np.arange(16) == 14)).tolist(), strict=True))
    USES[use](model, ic.const(np.array(w, object)) @ x, ic.const(np.array(v, object)) @ x, at)
    return model, levels


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(("digits", "limit"), [(5, 3), (20, 100), (70, None)])
def test_every_use_of_a_wide_sum_keeps_its_meaning(use, digits, limit, seed=1):
    model, levels = wide_model(use, digits, seed)
    unweighted = check_every_pass(model, levels, max_coefficient=limit, tables=False, encodings={"k": "one-hot"})
    assert unweighted.circuit.context.log.count("carries")
    rows = unweighted.penalty.left
    assert max(np.abs(rows.coef.floats()).max(), np.abs(rows.const.floats()).max()) <= (limit or 2**40)
