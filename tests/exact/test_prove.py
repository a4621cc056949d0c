"""`prove`, as users call it."""

import itertools
import json
import math

import numpy as np
import pytest

import isingc as ic
from isingc.cli import main
from isingc.clock import Clock
from isingc.exact import proving
from isingc.exact.disjunctions import find_machines
from isingc.exact.general import solve_generally
from isingc.exact.task import Task
from isingc.exact.tours import find_tour

CONFLICT = """var x: bit[6]
require staff: sum(x) >= 4
require budget: [3, 4, 5, 3, 4, 5] @ x <= 11
require harmless: x[0] + x[1] <= 2
minimize sum(x)
"""


@pytest.fixture
def only_cp_sat(monkeypatch):
    monkeypatch.setattr(proving, "METHODS", (lambda task: solve_generally(task, work=20),))


def brute_force(model):
    from array_programs import feasible_assignments

    outcome = feasible_assignments(model.program)[1]
    return outcome.objective[outcome.energy.argmin()]


def market_split(rows):
    """Famously hard for every exact method."""
    weights = np.random.default_rng(0).integers(100, size=(rows, 10 * (rows - 1)))
    model = ic.Model()
    return model, weights @ model.bit("x", weights.shape[1]) - weights.sum(1) // 2


def test_an_optimum_comes_with_its_bound():
    proof = ic.parse("var x: int(0, 9)[2]\nrequire x[0] + x[1] <= 11\nmaximize x[0] * x[1] - x[0]").prove()
    assert (proof.status, proof.best.objective, proof.bound, proof.tolerance, proof.conflict) == (
        "optimal",
        25,
        25,
        0,
        [],
    )
    assert proof.best["x"].tolist() == [5, 6] and proof.is_proof


def test_a_conflict_is_minimal_and_named():
    proof = ic.parse(CONFLICT).prove()
    assert (proof.status, proof.best, proof.bound) == ("infeasible", None, None)
    assert proof.conflict == ["staff", "budget"] and proof.is_minimal


def test_a_conflict_among_arrays_is_narrowed_to_elements():
    proof = ic.parse("""
        var x: int(0, 9)[4]
        require even: x % 2 == 0
        require floor: x >= [0, 1, 7, 2]
        require spare: sum(x) >= 3
        require cap: x <= [9, 8, 7, 6]""").prove()
    assert proof.conflict == ["even", "floor", "cap"]
    assert proof.conflict_elements == ["even[2]", "floor[2]", "cap[2]"]


def test_the_rows_of_an_lp_file_conflict_by_their_own_names(tmp_path):
    rows = "a: x + y >= 2\n b: y + z >= 1\n c: x + z <= 1\n d: z + w >= 2\n"
    (tmp_path / "m.lp").write_text(f"Minimize\n obj: x\nSubject To\n {rows}Binary\n x y z w\nEnd\n")
    assert sorted(ic.load_lp(tmp_path / "m.lp").prove().conflict) == ["a", "c", "d"]


def test_a_row_that_gave_a_variable_its_bound_is_part_of_the_conflict(tmp_path):
    rows = "cap: x + z <= 3\n spare: y <= 9\n link: y - x <= 0\n need: y >= 5\n"
    (tmp_path / "m.lp").write_text(f"Minimize\n obj: x\nSubject To\n {rows}General\n x y z\nEnd\n")
    assert sorted(ic.load_lp(tmp_path / "m.lp").prove().conflict) == ["cap", "link", "need"]


def test_finding_nothing_is_not_a_proof(monkeypatch):
    monkeypatch.setattr(proving, "METHODS", (lambda task: solve_generally(task, work=0.02),))
    model, misses = market_split(6)
    model.require(misses == 0)
    proof = model.prove()
    assert (proof.status, proof.best, proof.conflict) == ("unknown", None, [])
    assert "may still exist" in str(proof) and "proved" not in str(proof)

    model, misses = market_split(6)
    model.minimize(abs(misses).sum())
    proof = model.prove()
    assert proof.status == "feasible" and 0 <= proof.bound < proof.best.objective


def test_a_rounded_objective_states_its_tolerance(only_cp_sat):
    model = ic.parse("var x: int(1, 40)[2]\nrequire sum(x) <= 50\nmaximize log(x[0]) + sqrt(x[1] + x[0] / 3) * 0.7")
    proof, optimum = model.prove(), brute_force(model)
    assert proof.status == "optimal" and 0 < proof.tolerance < 1e-4
    assert proof.best.objective <= optimum <= proof.bound <= proof.best.objective + proof.tolerance
    assert "rounded" in str(proof)


@pytest.mark.parametrize("methods", ["all", "CP-SAT"])
@pytest.mark.parametrize(
    "source",
    [
        "var x: int(1, 12)[2]\nrequire log(x[0]) + log(x[1]) >= log(36)\nminimize x[0] + x[1] * 2",
        "var x: int(1, 12)[2]\nrequire sqrt(x[0]) + sqrt(x[1]) > sqrt(18)\nminimize x[0] + x[1]",
        "var x: bit[3]\nrequire 2**70 * x[0] + x[1] + x[2] >= 2**70 + 2\nminimize sum(x)",
        "var x: bit[3]\nrequire 2**70 * x[0] + x[1] - x[2] != 2**70\nmaximize 5 * x[0] - x[1] - 2 * x[2]",
        "var x: int(0, 5)[2]\nrequire (10**18 * x[0] + x[1]) * (10**18 + x[1]) > 10**36 + 10**18\nminimize sum(x)",
        "var x: int(-1, 2)[3]\nmaximize softmax(x * [0.3, -0.7, 1.1])[1] - 0.01 * sum(x * x)",
        "var x: int(-4, 4)[2]\nminimize tanh(x[0] / 3) * exp(x[1] / 4) + 0.05 * x[1] ** 2",
    ],
)
def test_ties_and_wide_numbers_give_no_false_proof(source, methods, request):
    if methods == "CP-SAT":
        request.getfixturevalue("only_cp_sat")
    model = ic.parse(source)
    proof = model.prove()
    assert proof.status == "optimal"
    assert proof.best.objective == pytest.approx(brute_force(model), abs=proof.tolerance, rel=0)
    assert proof.tolerance < 1e-3


def test_a_small_term_is_not_lost_beside_a_huge_one():
    proof = ic.parse(
        "var t: int(1700000000, 1700000020)\nminimize t * t + (t - 1700000007) ** 2 - t * t + 10**19"
    ).prove()
    assert (proof.best["t"], proof.bound, proof.tolerance) == (1700000007, 10**19, 0)


def test_a_large_conflict_is_shrunk_by_the_cheap_tests(monkeypatch):
    rng, model, full_tests = np.random.default_rng(6), ic.Model(), []
    x = model.int("x", 0, 50, 200)
    for number, (a, b) in enumerate(np.sort(rng.choice(200, (300, 2)), axis=1).tolist()):
        model.require(x[a] <= x[b] + 3, f"loose {number}")
    for a, b in [(5, 90), (90, 31), (31, 5)]:
        model.require(x[a] + 10 <= x[b], f"{a} before {b}")
    monkeypatch.setattr(proving, "METHODS", (full_tests.append, *proving.METHODS))
    proof = model.prove()
    assert proof.is_minimal and 2 <= len(proof.conflict) <= 6 and len(full_tests) <= 12


def test_a_table_of_python_results(only_cp_sat):
    model = ic.Model()
    x = model.int("x", 0, 6, 2)
    model.minimize(ic.table(lambda a, b: math.gcd(int(a) + 3, int(b) + 5) * (a - b), x[0], x[1]))
    assert model.prove().best.objective == brute_force(model)


def shortest_tour(distances, start):
    others = [stop for stop in range(len(distances)) if stop != start]
    return min(
        distances[order, np.roll(order, -1)].sum()
        for rest in itertools.permutations(others)
        for order in [[start, *rest]]
    )


TOURS = {
    "categories": "var t: choice(7)[7]\nrequire all_different(t)\nminimize sum(D[t, roll(t, -1)])",
    "a fixed start": "var t: choice(7)[7]\nrequire all_different(t) and t[0] == 3\nminimize sum(D[t, roll(t, -1)])",
    "bits": "var x: bit[7, 7]\nrequire sum(x, 0) == 1\nrequire sum(x, 1) == 1\nminimize sum((x @ D) * roll(x, -1, 0))",
    "bits from a depot": "var x: bit[7, 7]\nrequire sum(x, 0) == 1 and sum(x, 1) == 1\nrequire x[2, 4]\n"
    "minimize sum((x @ D) * roll(x, -1, 0))",
}


@pytest.mark.parametrize("spelling", TOURS)
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_tour_is_a_circuit_however_it_is_spelt(spelling, is_whole):
    rng = np.random.default_rng(1)
    distances = rng.integers(1, 99, (7, 7)) if is_whole else rng.random((7, 7))
    proof = ic.parse(f"const D = 0\n{TOURS[spelling]}", {"D": distances}).prove()
    assert (proof.status, proof.method) == ("optimal", "CP-SAT on a circuit")
    assert proof.best.objective == pytest.approx(shortest_tour(distances, 0), abs=1e-9)


@pytest.mark.parametrize(
    "rest",
    [
        "require t[1] < t[2]\nminimize sum(D[t, roll(t, 1)])",
        "minimize sum(D[t, roll(t, 1)]) + t[2]",
        "minimize D[t, roll(t, 1)] @ [1, 1, 2, 1, 1]",
        "minimize sum(D[t, roll(t, 1)]) + D[t[0], t[2]]",
        "minimize max(D[t, roll(t, 1)])",
    ],
)
def test_what_only_looks_like_a_tour_is_not_taken_for_one(rest):
    distances = np.random.default_rng(2).integers(1, 99, (5, 5))
    model = ic.parse(f"const D = 0\nvar t: choice(5)[5]\nrequire all_different(t)\n{rest}", {"D": distances})
    assert find_tour(Task(model.program, Clock())) is None
    assert model.prove().best.objective == brute_force(model)


@pytest.mark.parametrize("spelling", ["builtin", "pairs"])
def test_tasks_that_share_a_machine_are_seen_to_add_up(spelling, only_cp_sat):
    """Pair by pair, CP-SAT would have to try the orders of 14 tasks."""
    lengths, model = np.random.default_rng(5).integers(3, 40, 14), ic.Model()
    start, (a, b) = model.int("start", np.arange(14), 600), np.triu_indices(14, 1)
    end = start + lengths
    model.require(
        ic.no_overlap(start, lengths) if spelling == "builtin" else (end[a] <= start[b]) | (end[b] <= start[a])
    )
    model.minimize(ic.max(end))
    (machine,) = find_machines((task := Task(model.program, Clock())).graph, task.program)
    assert [machine[entry][1] for entry in np.argsort(task.program.postsolve.entries)] == lengths.tolist()
    assert (proof := model.prove()).status == "optimal" and proof.bound >= lengths.sum()


@pytest.mark.parametrize("method", ["dynamic programming", "CP-SAT"])
def test_a_running_stock(method, request):
    if method == "CP-SAT":
        request.getfixturevalue("only_cp_sat")
    demand, model, cheapest = np.random.default_rng(7).integers(9, size=60), ic.Model(), {0: 0}
    demand[0] = 5  # so that presolve sets the first step apart
    made = model.int("made", 0, 12, 60)
    stock = ic.cumsum(made - demand)
    model.require((stock >= 0) & (stock <= 15))
    model.minimize(ic.sum(stock + 9 * (made > 0) + ic.relu(stock - 8)))
    for sold in demand.tolist():
        steps = [(s + n - sold, cost + 9 * (n > 0)) for s, cost in cheapest.items() for n in range(13)]
        cheapest = {s: cost + s + max(s - 8, 0) for s, cost in sorted(steps, reverse=True) if 0 <= s <= 15}
    proof = model.prove()
    assert (proof.status, proof.method, proof.bound) == ("optimal", method, min(cheapest.values()))


def test_a_long_recurrence_is_settled_by_its_states():
    rng = np.random.default_rng(3)
    W, U, V = (rng.integers(-7, 8, shape) for shape in [(5, 5), (3, 5), (3, 5)])
    model, h, score, totals = ic.Model(), np.ones(5, int), 0, {(1,) * 5: 0}
    for token in model.choice("tokens", 3, 40):
        h, score = ic.sign(W @ h + ic.const(U)[token]), score + ic.const(V @ h)[token]
        following = {}
        for (state, total), k in itertools.product(totals.items(), range(3)):
            after = tuple(np.where(W @ state + U[k] >= 0, 1, -1))
            following[after] = max(following.get(after, -math.inf), total + V[k] @ state)
        totals = following
    model.maximize(score)
    proof = model.prove()
    assert (proof.status, proof.method, proof.bound) == ("optimal", "dynamic programming", max(totals.values()))


def test_few_flips_are_settled_by_running_them_all():
    rng = np.random.default_rng(4)
    W, image = rng.choice([-1, 1], (30, 60)), rng.choice([-1, 1], 60)
    score = np.where(W @ image >= 0, 1, -1)
    pairs = np.array([image * (1 - 2 * np.isin(np.arange(60), pair)) for pair in itertools.combinations(range(60), 2)])
    lowest = (np.where(pairs @ W.T >= 0, 1, -1) @ score).min()

    def attack(target):
        model = ic.Model()
        flips = model.bit("flips", 60)
        model.require(ic.sign(W @ (image * (1 - 2 * flips))) @ score <= target, "fooled")
        model.require(flips.sum() == 2, "budget")
        return model.prove()

    assert attack(lowest).status == "optimal"
    assert (attack(lowest - 1).method, attack(lowest - 1).conflict) == ("enumeration", ["fooled", "budget"])


def test_the_start_is_kept_if_nothing_beats_it(monkeypatch):
    monkeypatch.setattr(proving, "METHODS", ())
    proof = ic.parse("var x: int(0, 9)\nmaximize x").prove(start={"x": 7})
    assert (proof.status, proof.best["x"], proof.bound) == ("feasible", 7, None)


def test_ctrl_c_returns_what_is_known(monkeypatch):
    def interrupt(task):
        raise KeyboardInterrupt

    monkeypatch.setattr(proving, "METHODS", (interrupt, solve_generally))
    assert ic.parse("var x: int(0, 9)\nmaximize x").prove().status == "feasible"


@pytest.mark.parametrize("limit", [0, -1, math.nan, "soon"])
def test_a_bad_time_limit_is_refused(limit):
    with pytest.raises(ic.InputError, match="time limit"):
        ic.parse(CONFLICT).prove(time_limit=limit)


@pytest.mark.parametrize("options", [{"seed": -1}, {"seed": "a"}, {"start": [1]}])
def test_a_bad_seed_or_start_is_refused(options):
    with pytest.raises(ic.InputError, match=f"{next(iter(options))}.? must"):
        ic.parse(CONFLICT).prove(**options)


def test_objectives_that_tie_in_float64_are_proved_only_with_a_tolerance():
    costs = np.array([4, 5, 9, 3, 3, 7, 8, 9, 2, 6, 5, 5])
    source = "const C = 0\nvar x: bit[12]\nrequire (range(12) % 7 + 2) @ x >= 25\nminimize C @ x / 1000"
    least, proof = (ic.parse(source + rest, {"C": costs}).prove() for rest in ("", " + 10 ** 15"))
    assert proof.status == "optimal"
    assert costs @ proof.best["x"] / 1000 <= least.best.objective + proof.tolerance


def test_cp_sat_discards_no_solution_as_dominated(monkeypatch):
    monkeypatch.setattr(proving, "METHODS", (lambda task: solve_generally(task, work=5),))
    model = ic.parse("""const gap = [[0, 0, 0], [2, 0, 0], [1, 0, 0], [0, 1, 0]]
    var s: int(-3, 3)[4]
    require all([abs(s[i] - s[j]) >= gap[i][j] for i in range(4) for j in range(i)])
    require s[0] <= s[1]
    maximize [-1, 2, 4, 4] @ s""")
    proof = model.prove()
    assert (proof.status, proof.method, proof.best.objective) == ("optimal", "CP-SAT", 31)


def test_a_tour_may_leave_a_depot_for_a_fixed_stop():
    source = """const D = 0
    var t: choice(5)[5]
    require all_different(t) and t[0] == 2
    minimize D[0, t[0]] + sum(D[t[:-1], t[1:]]) + D[t[4], 1]"""
    model = ic.parse(source, {"D": np.random.default_rng(0).integers(1, 99, (5, 5))})
    proof = model.prove()
    assert (proof.status, proof.method, proof.bound) == ("optimal", "CP-SAT on a circuit", brute_force(model))


def test_the_command(tmp_path, capsys):
    (path := tmp_path / "conflict.qnn").write_text(CONFLICT)
    assert main(["prove", str(path), "--json"]) == 1
    data = json.loads(capsys.readouterr().out)
    assert (data["status"], data["best"], data["bound"], data["conflict"]) == (
        "infeasible",
        None,
        None,
        ["staff", "budget"],
    )
    assert main(["prove", str(path)]) == 1
    assert "conflict staff, budget" in " ".join(capsys.readouterr().out.split())

    path.write_text(CONFLICT.replace("11", "14"))
    assert main(["prove", str(path), "--json", "--time-limit", "inf"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert (data["status"], data["bound"], data["best"]["values"]) == ("optimal", 4, {"x": [1, 1, 0, 1, 1, 0]})
    assert main(["prove", str(path)]) == 0
    assert capsys.readouterr().out.startswith("x = [1, 1, 0, 1, 1, 0]\n\nstatus")
