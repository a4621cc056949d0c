import itertools

import dimod
import numpy as np
import pytest

import isingc as ic


def random_cqm(seed):
    rng = np.random.default_rng(seed)
    a, b, s, n = *dimod.Binaries("ab"), dimod.Spin("s"), dimod.Integer("n", lower_bound=-1, upper_bound=2)

    def form(*terms):
        return sum(int(rng.integers(-4, 5)) / 2 * term for term in terms) + int(rng.integers(-1, 2))

    cqm = dimod.CQM()
    cqm.set_objective(form(a, b, s, n, a * n, n * n))
    cqm.add_constraint(form(a, s, n) <= 2, label="linear")
    cqm.add_constraint(form(b, a * s) >= -1.5, label="quadratic")
    cqm.add_constraint(form(b, n) == 1, label="soft equal", weight=0.75)
    cqm.add_constraint(form(a, n) >= 1, label="soft", weight=1.5)
    cqm.add_constraint(form(a, b) <= -0.5, label="squared", weight=2, penalty="quadratic")
    cqm.add_constraint(form(a, s) == 0, label="squared equal", weight=0.5, penalty="quadratic")
    return cqm


@pytest.mark.parametrize("seed", range(6))
def test_every_assignment_gets_dimods_verdict(seed):
    cqm = random_cqm(seed)
    model = ic.from_cqm(cqm)
    for sample in dimod.ExactCQMSolver().sample_cqm(cqm).data():
        solution = model.evaluate(sample.sample)
        failed = {each.label for each in cqm.iter_constraint_data(sample.sample) if each.violation > 0}
        assert (solution.objective, solution.feasible) == (pytest.approx(sample.energy), sample.is_feasible)
        assert set(solution.violated + solution.missed) == failed


@pytest.mark.parametrize("seed", range(3))
def test_compiled_energies_are_dimods(seed):
    cqm = random_cqm(seed)
    compiled = ic.from_cqm(cqm).compile()
    feasible = dimod.ExactCQMSolver().sample_cqm(cqm).filter(lambda row: row.is_feasible)
    for sample, energy in feasible.data(["sample", "energy"]):
        assert compiled.bqm.energy(compiled.encode(sample)) == pytest.approx(energy)
    assert compiled.solve(seed=0).best.objective == pytest.approx(feasible.first.energy)


def test_decimal_rows_that_a_guessed_penalty_breaks():
    x, y, z = dimod.Binaries("xyz")
    cqm = dimod.CQM()
    cqm.set_objective(-x - y - 2 * z)
    cqm.add_constraint(0.1 * x + 0.1 * y == 0.1)
    cqm.add_constraint(0.1 * x + 0.2 * z <= 0.3)
    compiled = ic.from_cqm(cqm).compile()
    ground = compiled.decode(dimod.ExactSolver().sample(compiled.bqm).lowest(rtol=0, atol=1e-9))
    assert {tuple(each[name] for name in "xyz") for each in ground} == {(1, 0, 1), (0, 1, 1)}


def test_labels_bounds_and_steps():
    cqm = dimod.CQM()
    cqm.add_discrete(itertools.product("x", range(2)), label="one")
    cqm.add_constraint(dimod.Integer(7) + dimod.Real("r") <= 2, label=("cap", 0))
    cqm.add_constraint(dimod.Integer(7) <= 0, weight=1)  # soft, so it bounds nothing
    with pytest.raises(ic.ModelError, match=r"test_cqm.py:\d+: `r` is continuous, and needs a step"):
        ic.from_cqm(cqm)
    model = ic.from_cqm(cqm, step=0.5)
    assert {v.name: v.count for v in model.program.variables} == {"('x', 0)": 2, "('x', 1)": 2, "7": 3, "r": 5}
    assert set(model.evaluate({"('x', 0)": 1, "('x', 1)": 1, "7": 2, "r": 0.5}).violated) == {"one", "('cap', 0)"}


def test_a_solution_has_the_cqms_own_labels(tmp_path):
    x, n, slack = dimod.Binary(("x", (0, "a"))), dimod.Integer(7, upper_bound=3), dimod.Real(0, upper_bound=0.5)
    cqm = dimod.CQM()
    cqm.set_objective(-3 * x - n)
    cqm.add_constraint(x + n + slack == 3.25)
    model = ic.from_cqm(cqm)
    model.compile().save(tmp_path / "m.isingc")
    for source in model.compile(), ic.load_compiled(tmp_path / "m.isingc"):
        best = source.solve(seed=0, reads=10).best
        assert best.values == {("x", (0, "a")): 1, 7: 2, 0: 0.25}
        assert (cqm.check_feasible(best.values), cqm.objective.energy(best.values)) == (True, best.objective)
        assert (best[7], best["7"], best.to_dict()["values"]["7"]) == (2, 2, 2)
    assert model.evaluate(best.values).feasible
    assert not model.fix({7: 3}).evaluate({("x", (0, "a")): 1}).feasible


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (dimod.Integer("n"), "`n` has no upper bound"),
        (dimod.Binary("x") * float("nan"), "NaN or infinity"),
    ],
)
def test_refusals(objective, message):
    cqm = dimod.CQM()
    cqm.set_objective(objective)
    with pytest.raises(ic.IsingcError, match=message):
        ic.from_cqm(cqm)
