import json
import math
import os

import dimod
import numpy as np
import pytest

import isingc as ic
from isingc.sampling.problem import Problem
from isingc.sampling.samplers import opened
from isingc.sampling.scoring import Assignments
from isingc.sampling.stats import Stage


class Replay(dimod.Sampler):
    """Answers with the samples that it was given, as spins and in another order of labels."""

    parameters = properties = None

    def __init__(self, *samples):
        self.parameters, self.properties, self.samples = {"num_reads": []}, {}, samples

    def sample(self, bqm, num_reads):
        labels = list(bqm.variables)[::-1]
        spins = [[2 * sample[label] - 1 for label in labels] for sample in self.samples]
        return dimod.SampleSet.from_samples((spins, labels), "SPIN", 0, sort_labels=False).aggregate()


@pytest.mark.parametrize("sampler", ["sa", "tabu", "sqa", "exact", dimod.ExactSolver()])
def test_every_sampler_reaches_the_optimum_unaided(sampler, chain, knapsack, optimum):
    for model in chain, knapsack:
        result = model.compile().solve(sampler=sampler, reads=40, raw=True)
        assert result.best.feasible
        assert result.best.objective == optimum(model) == -result.best.energy
        assert (result.stats.reads, list(result.stats.stages), result.stats.found_by) == (40, ["raw"], "raw")


def test_qaoa_is_a_sampler(chain, optimum):
    pytest.importorskip("pennylane")
    result = chain.compile().solve(sampler="qaoa", raw=True, layers=6, steps=10)
    assert result.best.objective == optimum(chain)


@pytest.mark.parametrize("sampler", ["sa", "tabu", "sqa"])
def test_results_depend_on_the_seed_but_not_on_the_cores(sampler, knapsack, monkeypatch):
    monkeypatch.setattr("isingc.sampling.jobs._UPDATES_PER_TASK", 1)
    compiled, runs = knapsack.compile(), []
    short = {"lower_bound_z": 1, "num_restarts": 0} if sampler == "tabu" else {"num_sweeps": 20}
    for cores, seed in (1, 7), (4, 7), (4, 8):
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        result = compiled.solve(sampler=sampler, reads=24, seed=seed, **short)
        runs.append((result.sampleset.record.sample.tolist(), [each.to_dict() for each in result.solutions]))
    assert runs[0] == runs[1] != runs[2]


def test_each_stage_is_counted_apart():
    model = ic.Model()
    k = model.choice("k", 3, 2)
    model.maximize(model.output("total", k.sum()))
    compiled = model.compile(encodings={"k": "one-hot"})
    worst = compiled.encode({"k": [0, 0]})
    doubled = worst | {"k[0]=1": 1}
    replay = Replay(worst, doubled, doubled, doubled)

    result = compiled.solve(sampler=replay, reads=4)
    stages = result.stats.stages
    assert [(stages[name].feasible, stages[name].hits, stages[name].best) for name in list(stages)[:3]] == [
        (0.25, 0, 0),
        (1, 0, 1),
        (1, 1, 4),
    ]
    assert list(stages)[3:] == ["random, repaired", "random, polished", "searched"]
    assert (result.stats.found_by, result.best["total"]) == ("polished", 4)
    assert result.stats.broken == {"one-hot k[0]": 0.75}
    assert sorted(result.sampleset.record.energy) == sorted(compiled.bqm.energies(list(replay.samples)))

    raw = compiled.solve(sampler=replay, reads=4, raw=True)
    assert [each.feasible for each in raw.solutions] == [True, False]
    assert math.isnan(raw.solutions[1]["k"][0])
    assert "polished" not in compiled.solve(sampler=replay, reads=4, polish=0).stats.stages


def test_solutions_are_distinct_ordered_and_true(knapsack):
    result = knapsack.compile().solve(sampler=dimod.RandomSampler())
    assert len({tuple(each["take"]) for each in result.solutions}) == len(result.solutions) > 5
    feasible = [each.objective for each in result.solutions if each.feasible]
    assert [each.objective for each in result.solutions[: len(feasible)]] == sorted(feasible, reverse=True)
    for each in result.solutions:
        truth = knapsack.evaluate(each.values)
        assert (each.feasible, each.objective, each["load"]) == (truth.feasible, truth.objective, truth["load"])


def test_an_impossible_program_is_never_called_feasible():
    model = ic.Model()
    x = model.bit("x", 3)
    model.require(x != ic.roll(x, 1), name="odd_cycle")
    result = model.compile(tables=False).solve(reads=10, polish=0.1)
    assert not any(each.feasible for each in result.solutions)
    assert (len(result.best.violated), result.stats.found_by) == (1, None)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["best"]["feasible"] is False


def test_a_circuit_runs_forwards_and_backwards():
    model = ic.Model()
    p, q = model.int("p", 2, 15), model.int("q", 2, 15)
    model.output("n", p * q)
    forwards = model.fix({"p": 7, "q": 9}).compile()
    assert forwards.solve().best["n"] == forwards.solve(raw=True).best["n"] == 63
    backwards = model.fix({"n": 143}).compile().solve()
    assert {(each["p"], each["q"]) for each in backwards.solutions if each.feasible} == {(11, 13), (13, 11)}


def test_a_model_with_no_bits_left_is_still_solved(knapsack):
    for model, objective in (knapsack.fix({"take": [1, 0, 0, 1, 0, 0]}), 12), (ic.Model(), 0):
        compiled = model.compile()
        for result in compiled.solve(), compiled.solve(raw=True), compiled.embed("chimera:1").solve(noise=0.1):
            assert (result.best.feasible, result.best.objective) == (True, objective)
            assert "100 reads" in str(result)


def test_exact_lists_both_states_of_an_unused_bit():
    model = ic.Model()
    model.require(model.bit("x", 3)[0])
    assert sum(each.feasible for each in model.compile().solve(sampler="exact", raw=True).solutions) == 4


def test_exact_refuses_a_dense_model():
    model = ic.Model()
    model.minimize((model.spin("s", 30) @ np.arange(1, 31)) ** 2)
    with pytest.raises(ic.LimitError, match="too large to solve exactly"):
        model.compile().solve(sampler="exact")


def test_the_transverse_field_is_real_and_fades(chain):
    with opened("sqa") as sampler:
        options = sampler.options(Problem.of(chain.compile(), None, None), {})
    assert options["Hd_field"][0] > 0 == options["Hd_field"][-1]
    assert (np.diff(options["Hp_field"]) > 0).all()


def test_time_to_solution():
    reads = Assignments(np.arange(100)[None], np.repeat([0.0, 1.0], [10, 90]), *np.zeros((2, 100)))
    assert Stage.of(reads, reads.take([0]), 2.0, False).time_to_solution == pytest.approx(0.02 * 43.71, rel=1e-3)
    assert Stage.of(reads, reads.take([0]), 2.0, False, is_whole=True).time_to_solution == 2
    assert Stage.of(reads.take([50]), reads.take([0]), 2.0, False).time_to_solution is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": "quantum"}, "no sampler `quantum`"),
        ({"sampler": dimod.ExactSolver}, "an instance"),
        ({"sampler": dimod.NullSampler()}, "no samples"),
        ({"sweeps": 10}, "no option `sweeps`"),
        ({"num_reads": 10}, "use `reads`"),
        ({"num_sweeps": "many"}, "whole number"),
        ({"num_sweeps": 10**12}, "at most"),
        ({"beta_schedule_type": "steep"}, "refused the job"),
        ({"sampler": "sqa", "beta_range": [2, 1]}, "smaller first"),
        ({"sampler": "sqa", "transverse_field": -1}, "transverse_field"),
        ({"reads": 0}, "at least 1"),
        ({"reads": 10**9}, "at most"),
        ({"seed": -1}, "seed"),
        ({"noise": math.nan}, "noise"),
        ({"polish": -1}, "polish"),
        ({"reads": 2, "gauges": 3}, "gauges"),
    ],
)
def test_bad_options_are_named(chain, options, message):
    with pytest.raises(ic.IsingcError, match=message):
        chain.compile().solve(**options)
