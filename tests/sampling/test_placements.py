"""Copies and parts, on a simulated chip that is warm."""

import itertools
import json

import dimod
import dwave.graphs
import numpy as np
import pytest

import isingc as ic
from isingc.cli import main
from isingc.hardware import Physics, as_target, range_violations
from isingc.hardware.ising import Ising
from isingc.hardware.physics import simulate_anneals
from isingc.sampling.chips.relaxation import Relaxation
from isingc.sampling.chips.walker import Walker


class WarmChip(dimod.Sampler, dimod.Structured):
    """Refuses what a real chip would, and may fail at a given job."""

    parameters = properties = nodelist = edgelist = None

    def __init__(self, size=6, dead=(), failing_job=None, failure=OSError):
        graph = dwave.graphs.pegasus_graph(size)
        graph.remove_nodes_from(dead)
        self.nodelist, self.edgelist = sorted(graph), list(graph.edges)
        self.parameters, self.properties = {}, {"topology": {"type": "pegasus", "shape": [size]}}
        self.target, self.jobs, self.failing_job, self.failure = as_target(self), [], failing_job, failure

    def sample(self, bqm, num_reads, seed):
        if len(self.jobs) + 1 == self.failing_job:
            raise self.failure
        assert not range_violations(bqm, self.target)
        self.jobs.append(num_reads)
        ups = simulate_anneals(Ising.from_bqm(bqm), Physics(), num_reads, np.random.default_rng(seed))
        return dimod.SampleSet.from_samples_bqm((2 * ups.astype(np.int8) - 1, list(bqm.variables)), bqm)


@pytest.fixture(scope="module")
def path():
    """Thirty tokens with fine scores, and the best total by dynamic programming."""
    scores = np.random.default_rng(0).integers(-99, 100, (29, 5, 5))
    model = ic.Model()
    tokens = model.choice("tokens", 5, 30)
    model.maximize(ic.const(scores)[np.arange(29), tokens[:-1], tokens[1:]].sum())
    best = np.zeros(5)
    for step in scores:
        best = (best[:, None] + step).max(axis=0)
    return model.compile("sampling"), best.max()


def test_a_small_model_fills_the_chip(chain, optimum):
    chip = WarmChip(dead=range(40, 700, 31))
    result = chain.compile().solve(sampler=chip, reads=40, raw=True)
    stats = result.stats
    assert result.best.objective == optimum(chain)
    assert (stats.anneals, stats.jobs) == (sum(chip.jobs), len(chip.jobs)) == (40, 10)
    assert stats.copies > 20 and stats.reads == 40 * stats.copies and not stats.parts
    assert 0.15 < stats.chip_seconds < 0.17


def test_one_round_is_one_plain_job(chain):
    stats = chain.compile().solve(sampler=WarmChip(), reads=40, rounds=1, raw=True).stats
    assert (stats.jobs, stats.reads, stats.copies, stats.rounds) == (1, 40, 1, [])


def test_chains_that_break_are_strengthened(knapsack, monkeypatch):
    monkeypatch.setattr("isingc.sampling.chips.copies._FIRST_STRENGTH", 0.4)
    options = {"target": "chimera:8", "noise": 0.01, "placement": "copies", "raw": True}
    embedded = knapsack.compile(tables=False)
    adapted = embedded.solve(**options).stats.chain_breaks
    monkeypatch.setattr("isingc.sampling.chips.copies._STRENGTH_STEP", 1.0)
    assert adapted < 0.9 * embedded.solve(**options).stats.chain_breaks


def test_a_model_larger_than_the_chip_is_solved_in_parts(path):
    (compiled, optimum), chip = path, WarmChip(4)
    result = compiled.solve(sampler=chip, reads=500, raw=True)
    stats = result.stats
    assert stats.parts > 1 and stats.reads == sum(chip.jobs) == 500 and len(chip.jobs) == 25
    assert result.best.objective >= 0.97 * optimum
    assert stats.stages["raw"].best > (stats.stages["random, merged"].best or 0)
    assert stats.found_by == "raw" and "merged classically" in str(stats)
    with pytest.raises(ic.EmbeddingError):
        compiled.solve(target="pegasus:2", rounds=1)


def test_copies_that_are_too_fine_give_way_to_parts():
    rng, model = np.random.default_rng(1), ic.Model()
    take, sizes = model.bit("take", 16), rng.integers(100, 1000, 16)
    values = sizes + rng.integers(300, size=16)
    model.require(take @ sizes <= sizes.sum() // 2)
    model.maximize(take @ values)
    every = np.array(list(itertools.product([0, 1], repeat=16)))
    result = model.compile().solve(sampler=WarmChip(8), reads=200, raw=True, gauges=25)
    assert result.stats.copies and [each.kind for each in result.stats.rounds][4:] == ["parts"] * 21
    assert result.best.objective >= 0.99 * (every @ values)[every @ sizes <= sizes.sum() // 2].max()
    assert not result.best.broken  # the slack, which no part holds, is filled in


@pytest.mark.filterwarnings("ignore:job 4 failed")
@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_parts_keep_the_rounds_before_a_failure(path, failure):
    stats = path[0].solve(sampler=WarmChip(4, failing_job=4, failure=failure), raw=True).stats
    assert (stats.jobs, stats.reads) == (3, 12) and stats.failure


def test_a_time_limit_bounds_the_search_for_chains(knapsack, monkeypatch):
    def run_out(bqm, target, timeout, **options):
        assert 0 < timeout < 100
        raise ic.EmbeddingError("the time ran out")

    monkeypatch.setattr("isingc.sampling.chips.plan.embed", run_out)
    assert knapsack.solve(target="chimera:3", reads=4, raw=True, time_limit=200).stats.parts


def test_the_command_sets_the_physics_of_the_forecast(capsys):
    command = ["compile", "examples/knapsack.qnn", "--json", "--noise", "0", "--temperature", "0.001"]
    assert main([*command, "--embed", "pegasus:3"]) == 0
    report = json.loads(capsys.readouterr().out)["embedding"]
    assert (report["noise"], report["temperature"]) == (0, 0.001)
    assert main(command) == 2 and "--noise needs --embed" in capsys.readouterr().err


def test_scaled_weights_are_kept_on_a_chip(knapsack):
    stats = knapsack.compile().reweighted(scale=2).solve(sampler=WarmChip(3), reads=12, raw=True).stats
    assert [each.weight for each in stats.rounds] == [1, 1, 1]


def test_the_chip_gets_no_credit_for_what_merging_coin_tosses_finds(knapsack):
    stats = knapsack.solve(sampler=WarmChip(3), raw=True, placement="parts").stats
    assert stats.stages["random, merged"].best == stats.stages["raw"].best
    assert "raw, but merging coin tosses did as well" in str(stats)


def test_ctrl_c_between_jobs_loses_no_earlier_round(path, monkeypatch):
    chip, begin = WarmChip(4), Walker.begin

    def interrupted(walker):
        if len(chip.jobs) == 2:
            raise KeyboardInterrupt
        begin(walker)

    monkeypatch.setattr(Walker, "begin", interrupted)
    stats = path[0].solve(sampler=chip, raw=True).stats
    assert (stats.reads, stats.stopped) == (8, "Ctrl-C")


@pytest.mark.parametrize("rule", ["[3, 5, 7, 4, 2, 6, 9] @ x <= 13", "sum(x) % 3 == 1", "sum(x) >= 4"])
def test_the_relaxation_has_the_feasible_states_of_the_program(rule):
    compiled = ic.parse(f"var x: bit[7]\nrequire {rule}\nminimize sum(x)").compile(tables=False)
    relaxation = Relaxation.of_gadgets(compiled)
    states = np.array(list(itertools.product([0, 1], repeat=len(relaxation.kept)))).T
    sums = (relaxation.rows @ states).T
    is_valid = ((relaxation.lo - 1e-9 <= sums) & (sums <= relaxation.hi + 1e-9)).all(axis=1)
    is_valid &= [not relaxation.products.find_broken(state).any() for state in states.T]
    found = {tuple(each["x"]) for each in compiled.decode_bits(relaxation.widen(states[:, is_valid]))}
    holds = ic.parse(f"var x: bit[7]\nrequire {rule}").evaluate
    assert found == {x for x in itertools.product([0, 1], repeat=7) if holds({"x": x}).feasible}


def test_a_part_prices_its_flips_as_the_whole_model_does(path):
    relaxation, rng = Relaxation.of_bqm(path[0]), np.random.default_rng(0)
    walker = Walker(relaxation, 1.0, rng)
    walker.begin()
    part, flips = walker.cut(12), rng.integers(2, size=(50, 12))
    states = np.tile(walker.bits, (50, 1))
    states[:, part.bits] ^= flips.astype(np.int8)
    changes = path[0].energies(states.T.astype(np.uint8)) - path[0].energies(walker.bits[:, None].astype(np.uint8))
    priced = flips @ part.linear + ((flips @ part.couplers) * flips).sum(axis=1) / 2
    assert len(set(part.bits)) == 12 and priced / priced.max() == pytest.approx(changes / changes.max())
    walker.merge(part, states[:, part.bits])
    assert path[0].energies(walker.bits[:, None].astype(np.uint8)) <= path[0].energies(states.T.astype(np.uint8)).min()


def test_the_command_solves_what_does_not_fit(capsys):
    assert main(["compile", "examples/rnn.qnn", "--embed", "chimera:2"]) == 1
    assert main(["solve", "examples/rnn.qnn", "--embed", "chimera:2", "--noise", "--raw"]) == 0
    assert "random, merged" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"placement": "parts"}, "needs a chip"),
        ({"placement": "tiles", "target": "chimera:2"}, "must be one of"),
        ({"target": "chimera:2", "sampler": WarmChip(2)}, "already names a chip"),
        ({"target": "chimera:2", "placement": "copies", "initial_states": {}}, "one embedding"),
        ({"target": "chimera:2", "temperature": -1}, "temperature"),
    ],
)
def test_bad_options_are_named(chain, options, message):
    with pytest.raises(ic.InputError, match=message):
        chain.compile().solve(**options)


def test_the_forecast_is_what_a_plain_job_returns(chain):
    compiled = chain.compile()
    embedded = compiled.embed("pegasus:6")
    forecast = embedded.report.to_dict()["forecast"]
    reads = compiled.decode(embedded.unembed(WarmChip().sample(embedded.bqm, 1000, 5)))
    assert forecast["clean"] == pytest.approx(np.mean([each.feasible and not each.broken for each in reads]), abs=0.08)
    assert forecast["best"] == max(each.objective for each in reads if each.feasible)
    hot = compiled.embed("pegasus:6", temperature=1).report
    assert hot.forecast.clean < forecast["clean"] - 0.1 and hot.temperature == 1
