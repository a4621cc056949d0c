import itertools
import json

import dimod
import numpy as np
import pytest
from dwave.samplers import SimulatedAnnealingSampler
from scipy.optimize import Bounds, LinearConstraint, milp

import isingc as ic
from isingc.cli import main
from isingc.sampling.rounds import Tuner
from isingc.sampling.rounds.lagrangian import Lagrangian


class Annealer(dimod.Sampler):
    """Takes nothing but the number of reads and a seed, and keeps all that it was given and returned."""

    parameters = properties = None

    def __init__(self):
        self.parameters, self.properties, self.models, self.found = {"num_reads": [], "seed": []}, {}, [], []

    def sample(self, bqm, num_reads, seed):
        self.models.append(bqm)
        self.found.append(SimulatedAnnealingSampler().sample(bqm, num_reads=num_reads, seed=seed, num_sweeps=100))
        return self.found[-1]


@pytest.fixture(scope="module")
def cover():
    """A set cover on which the proved model is useless, with its optimum."""
    rng = np.random.default_rng(0)
    members, costs = rng.permuted(np.tile(np.arange(50) < 8, (25, 1)), axis=1) + 0, rng.integers(10, 99, 50)
    model = ic.Model()
    x = model.bit("x", 50)
    model.require(members @ x >= 1, name="covered")
    model.output("count", ic.relu(x.sum() - 2))
    model.minimize(costs @ x)
    best = milp(costs, integrality=1, bounds=Bounds(0, 1), constraints=LinearConstraint(members, lb=1))
    return model.compile("sampling"), round(best.fun)


def decoder(steps):
    rng = np.random.default_rng(1)
    recurrent, embedding, readout = (rng.integers(-7, 8, (rows, 3)) for rows in (3, 3, 3))
    model, h, score = ic.Model(), ic.const([1, -1, 1]), 0
    for token in model.choice("tokens", 3, steps):
        score += (readout @ h)[token]
        h = ic.sign(recurrent @ h + ic.const(embedding)[token])
    model.maximize(score)
    best = {(1, -1, 1): 0}
    for _ in range(steps):
        moves = [(total + readout[k] @ h, recurrent @ h + embedding[k]) for h, total in best.items() for k in range(3)]
        best = {tuple(np.where(sums >= 0, 1, -1)): total for total, sums in sorted(moves, key=lambda move: move[0])}
    return model, max(best.values())


def test_rounds_solve_what_the_proved_model_cannot(cover):
    compiled, optimum = cover
    before, annealer = compiled.bqm.copy(), Annealer()
    result = compiled.solve(sampler=annealer, reads=400, raw=True)
    assert result.best.objective == optimum
    assert compiled.solve(sampler=Annealer(), reads=400, raw=True, rounds=1).best.objective > 1.3 * optimum
    assert [len(found) for found in annealer.found] == [each.reads for each in result.stats.rounds] == [4] * 100
    assert {each.kind for each in result.stats.rounds} == {"proved", "free", "anchored"}
    assert compiled.bqm == before == annealer.models[0]
    # The answer is one of the reads, and its outputs are right although its gadgets may be broken.
    reads = [read for found in annealer.found for read in compiled.decode(found)]
    assert any((read["x"] == result.best["x"]).all() for read in reads)
    assert any(read["count"] != max(read["x"].sum() - 2, 0) for read in reads)
    assert all(each["count"] == max(each["x"].sum() - 2, 0) for each in result.solutions)


def test_rounds_decode_a_long_recurrence():
    model, optimum = decoder(30)
    compiled = model.compile("sampling")
    assert compiled.solve(sampler=Annealer(), reads=800, raw=True).best.objective == optimum
    plain = compiled.solve(sampler=Annealer(), reads=800, raw=True, rounds=1).best
    assert not plain.objective >= optimum


@pytest.mark.parametrize("example", ["rnn", "argmax", "attack", "factoring", "knapsack", "lstm"])
@pytest.mark.parametrize("tables", [True, False])
def test_the_lagrangian_at_the_proved_weights_is_the_compiled_model(example, tables):
    compiled = ic.load(f"examples/{example}.qnn").compile("sampling", tables=tables)
    lagrangian = Lagrangian.of(compiled)
    rebuilt = lagrangian.assemble(lagrangian.proved, np.zeros(lagrangian.size), 0).to_bqm(compiled.labels)
    bits = np.random.default_rng(0).integers(2, size=(20, lagrangian.size))
    expected = compiled.bqm.energies((bits, compiled.labels))
    assert rebuilt.energies((2 * bits - 1, compiled.labels)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "source", ["require sum(x) >= 4", "output y = argmax(x[:3] + 2 * x[3:6])", "require sum(x) != 2"]
)
def test_every_equation_holds_in_every_feasible_state(source):
    model = ic.parse(f"var x: bit[7]\n{source}\nrequire x @ range(1, 8) <= 19\nminimize sum(x)")
    compiled = model.compile(tables=False)
    feasible = [x for x in itertools.product((0, 1), repeat=7) if model.evaluate({"x": x}).feasible]
    equations = Lagrangian.of(compiled).equations
    values = equations.at(np.array([list(compiled.encode({"x": x}).values()) for x in feasible]).T)
    assert values.size and ((values == 0) | (values == equations.width[:, None])).all()


def test_for_sampling_a_chain_of_tables_is_a_state_machine_and_a_tour_stays_one_hot(chain):
    tour = ic.Model()
    order = tour.choice("order", 7, 7)
    tour.require(ic.all_different(order))
    tour.minimize(ic.const(np.random.default_rng(0).integers(9, size=(7, 7)))[order, ic.roll(order, 1)].sum())
    assert chain.compile("sampling").report.encodings == {"tokens": "state machine"}
    assert tour.compile("sampling").report.encodings == {"order": "one-hot"}


def test_a_multiplier_settles_at_the_price_of_its_constraint():
    model = ic.Model()
    x = model.bit("x", 9)
    model.require(x.sum() == 4)
    model.minimize(x @ np.arange(100, 1000, 100))
    compiled = model.compile(weights={"require*": 1000})
    tuner = Tuner(compiled, 40, np.random.default_rng(0))
    for _ in range(40):
        lowest = dimod.ExactSolver().sample(tuner.model().to_bqm(compiled.labels)).truncate(2)
        tuner.observe(compiled.bits(lowest))
    prices = tuner.lagrangian.objective.linear + tuner.multiplier_terms()[0]
    assert tuner.history.lowest == 1000
    assert prices[3] < 50 and prices[4] > -50  # the four cheapest pay for themselves, and no others


def test_a_gadget_with_no_equation_gains_weight_while_it_is_broken():
    compiled = ic.parse("var k: choice(4)[2]\nminimize sum(k)").compile(encodings={"k": "domain-wall"})
    tuner = Tuner(compiled, 20, np.random.default_rng(0))
    broken = np.array([[label == "k[0]>=2"] for label in compiled.labels], np.uint8)
    for _ in range(5):
        tuner.model()
        tuner.observe(broken)
    first, second = (tuner.weights()[tuner.lagrangian.owners == item].mean() for item in (0, 1))
    assert first > 1.5 * second


def test_with_no_objective_a_model_that_works_is_left_alone():
    compiled = ic.parse("var x: bit[6]\nrequire x @ [1, 2, 3, 4, 5, 6] == 9").compile()
    result = compiled.solve(raw=True)
    assert {each.kind for each in result.stats.rounds} == {"proved"}
    assert sum(each.feasible for each in result.solutions) == 5


@pytest.mark.parametrize(
    ("options", "rounds"),
    [({}, 25), ({"reads": 39}, 0), ({"rounds": 1}, 0), ({"rounds": 7}, 7), ({"sampler": "exact"}, 0)],
)
def test_how_many_rounds(knapsack, options, rounds):
    stats = knapsack.compile().solve(raw=True, **options).stats
    assert (len(stats.rounds), stats.reads) == (rounds, options.get("reads", 100))


def test_weights_that_the_user_chose_are_sampled_as_they_are(knapsack):
    compiled, annealer = knapsack.compile(weights={"capacity": 2}), Annealer()
    compiled.solve(sampler=annealer, raw=True)
    assert annealer.models == [compiled.bqm]


@pytest.mark.parametrize("rounds", [0, 101, 2.5])
def test_a_wrong_number_of_rounds(knapsack, rounds):
    with pytest.raises(ic.IsingcError, match="rounds"):
        knapsack.compile().solve(rounds=rounds)


def test_a_tuned_model_anneals_well_in_one_job_and_says_that_it_is_not_proved(cover, tmp_path):
    compiled, optimum = cover
    tuned = compiled.tuned(sampler=Annealer(), reads=400)
    tuned.save(tmp_path / "tuned.isingc")
    loaded = ic.load_compiled(tmp_path / "tuned.isingc")
    assert loaded.bqm == tuned.bqm != compiled.bqm
    assert list(tuned.bqm.variables) == compiled.labels
    reads = loaded.decode(Annealer().sample(loaded.bqm, 200, 5))
    assert min(read.objective for read in reads if read.feasible) <= 1.05 * optimum
    assert (tuned.report.is_proved, compiled.report.is_proved) == (False, True)
    assert "not proved" in tuned.report.soundness and "nothing is proved" in str(loaded.report)
    assert not tuned.solve(raw=True, reads=40).stats.rounds
    with pytest.raises(ic.InputError, match="before tuning"):
        tuned.reweighted(scale=2)


def test_tuning_refuses_a_sampler_that_cannot_teach(knapsack):
    with pytest.raises(ic.InputError, match="cannot tune"):
        knapsack.compile().tuned("exact")


def test_weights_by_pattern_and_by_scale():
    source = "var x: int(0, 7)[3]\nrequire cap_a: x[0] + x[1] <= 9\nrequire cap_b: x[1] + x[2] <= 8\n"
    model = ic.parse(source + "require other: x[0] + x[2] <= 6\nmaximize sum(x)")
    compiled = model.compile()
    assert compiled.reweighted({"cap*": 50}).bqm == compiled.reweighted({"cap_a": 50, "cap_b": 50}).bqm != compiled.bqm
    assert model.compile(weights={"cap_a": 9, "cap_?": 5}).bqm == model.compile(weights={"cap_a": 9, "cap_b": 5}).bqm
    one, two, three = (compiled.reweighted(scale=scale).bqm for scale in (1, 2, 3))
    assert one == compiled.bqm != two and (three - two).is_almost_equal(two - one)
    assert compiled.reweighted(scale=2).report.soundness == "proved, with your scale of 2"
    assert compiled.reweighted(scale=0.01).report.soundness.startswith("no longer proved: your scale of 0.01")
    with pytest.raises(ic.InputError, match="there is no constraint `lim"):
        compiled.reweighted({"lim*": 2})
    with pytest.raises(ic.InputError, match="above 0"):
        compiled.reweighted(scale=0)


def test_the_commands(tmp_path, capsys):
    assert main(["compile", "examples/knapsack.qnn", "--tune", "60", "-o", str(tmp_path / "tuned.isingc")]) == 0
    assert "not proved" in capsys.readouterr().out
    assert main(["compile", "examples/knapsack.qnn", "--weight-scale", "4"]) == 0
    assert "your scale of 4" in capsys.readouterr().out
    plot = tmp_path / "progress.svg"
    assert main(["solve", "examples/knapsack.qnn", "--raw", "--rounds", "12", "--json", "--plot", str(plot)]) == 0
    assert len(json.loads(capsys.readouterr().out)["stats"]["rounds"]) == 12
    assert "best so far" in plot.read_text()
