"""Presolve keeps exactly the feasible assignments, with their objectives and outputs."""

from collections import Counter

import numpy as np
import pytest
from array_programs import feasible_assignments, random_model
from promises import check_promises

import isingc as ic
from isingc.ir.solution import solutions
from isingc.presolve import presolve
from isingc.presolve.rules import ELIMINATORS, PROPAGATORS


def check_presolve(program):
    """Returns the rules that fired."""
    levels, outcome = feasible_assignments(program)
    try:
        presolved = presolve(program)
    except ic.InfeasibleError:
        assert outcome is None
        return []
    kept, kept_outcome = feasible_assignments(presolved.program)
    assert kept.shape[1] == levels.shape[1]
    if outcome is not None:
        restored = presolved.restore(kept)
        order, wanted = np.lexsort(restored), np.lexsort(levels)
        assert np.array_equal(restored[:, order], levels[:, wanted])
        assert np.array_equal(presolved.reduce(restored), kept)
        assert np.array_equal(kept_outcome.objective[order], outcome.objective[wanted])
        for name, values in outcome.outputs.items():
            assert np.array_equal(kept_outcome.outputs[name][..., order], values[..., wanted])
    return list(presolved.log.rules)


def test_the_feasible_set_is_kept_and_every_rule_has_its_turn():
    fired = Counter(rule for seed in range(250) for rule in check_presolve(random_model(seed).program))
    assert len(fired) == len(PROPAGATORS) + len(ELIMINATORS)
    assert min(fired.values()) >= 3, fired


@pytest.mark.parametrize(
    "source",
    [
        "var x: int(0, 2)[2]\nrequire x[0] + x[1] + 1 == 2 * (x[1] >= x[0])",
        "var x: bit[3]\nvar y: int(0, 3)[2]\nrequire sum(x) + 4 * (y[0] > y[1]) == 1",
        "var x: bit[3]\nvar y: int(0, 99)\nrequire sum(x) + 4 * (y == 50) == 1",
    ],
)
def test_a_row_is_not_dropped_on_the_strength_of_what_it_alone_says(source):
    check_presolve(ic.parse(source).program)


@pytest.mark.parametrize("seed", range(30))
def test_the_promises_hold_in_the_users_terms(seed):
    model = random_model(seed)
    levels, outcome = feasible_assignments(model.program)
    try:
        compiled = model.compile()
    except ic.InfeasibleError:
        assert outcome is None
        return
    if outcome is None:
        assert not compiled.decode(dict.fromkeys(compiled.bqm.variables, 0)).feasible
        return
    table = zip((each.values for each in solutions(model.program, levels)), outcome.energy.tolist(), strict=True)
    check_promises(compiled, list(table), has_objective=model.program.objective is not None)
