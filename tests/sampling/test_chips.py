"""Sampling on simulated chips. No test builds a client: see `no_real_client`."""

import dimod
import dwave.cloud.config
import dwave.system
import numpy as np
import pytest
from dwave.cloud.exceptions import SolverNotFoundError
from dwave.samplers import SimulatedAnnealingSampler
from dwave.system.testing import MockDWaveSampler

import isingc as ic
from isingc.cli import main
from isingc.hardware.physics import Physics
from isingc.sampling.problem import Problem


class StrictChip(MockDWaveSampler):
    """Ocean's mock, with a real annealer, dead qubits, and the checks that a real solver makes."""

    def __init__(self, **properties):
        super().__init__(
            topology_type="chimera",
            topology_shape=[3, 3, 4],
            broken_nodes=list(range(0, 72, 7)),
            properties={"problem_run_duration_range": [0, 1e6], "per_qubit_coupling_range": [-9, 6], **properties},
            parameter_warnings=False,
            substitute_sampler=SimulatedAnnealingSampler(),
            substitute_kwargs={"seed": 1, "num_sweeps": 200},
        )
        self.jobs, self.is_closed = [], False

    def sample(self, bqm, num_reads, auto_scale=True, annealing_time=20):
        def check(values, name):
            low, high = self.properties[name]
            assert all(low <= value <= high for value in values), name

        assert bqm.vartype is dimod.SPIN and not auto_scale
        check(bqm.linear.values(), "h_range")
        check(bqm.quadratic.values(), "extended_j_range")
        check([sum(bqm.adj[qubit].values()) for qubit in bqm.variables], "per_qubit_coupling_range")
        check([num_reads], "num_reads_range")
        check([1000 + num_reads * (annealing_time + 235)], "problem_run_duration_range")
        self.jobs.append((bqm, num_reads))
        return super().sample(bqm, num_reads=num_reads)

    def close(self):
        self.is_closed = True

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()


@pytest.fixture(scope="module")
def compiled(chain):
    return chain.compile()


@pytest.fixture(scope="module")
def embedded(compiled):
    return compiled.embed(StrictChip())


def test_a_model_is_embedded_round_dead_qubits(compiled, chain, optimum):
    chip = StrictChip()
    result = compiled.solve(sampler=chip, raw=True)
    assert result.best.objective == optimum(chain)
    assert result.stats.qubits == len(chip.jobs[0][0]) > result.stats.variables
    assert not chip.is_closed


@pytest.mark.parametrize(
    ("limits", "options", "jobs"),
    [({"num_reads_range": [1, 100]}, {"reads": 250}, 3), ({}, {"reads": 500, "annealing_time": 2000}, 2)],
)
def test_reads_are_split_to_fit_a_job(embedded, limits, options, jobs):
    chip = StrictChip(**limits)
    assert embedded.solve(sampler=chip, raw=True, rounds=1, **options).stats.reads == options["reads"]
    assert len(chip.jobs) == jobs


def test_gauges_stay_in_range_and_are_undone(embedded, chain, optimum):
    chip = StrictChip()
    result = embedded.solve(sampler=chip, raw=True, gauges=10, rounds=1)
    assert len({tuple(bqm.linear.values()) for bqm, _ in chip.jobs}) > 5
    assert result.best.objective == optimum(chain)
    assert result.stats.stages["raw"].feasible > 0.9


def test_an_embedding_must_suit_the_chip_and_the_model(compiled, embedded, knapsack):
    with pytest.raises(ic.InputError, match="cannot run on"):
        compiled.embed("pegasus:2").solve(sampler=StrictChip())
    with pytest.raises(ic.InputError, match="not one of this model"):
        knapsack.compile().solve(embedding=embedded)


def test_noise_has_its_stated_size_and_is_fresh_for_each_gauge(compiled, embedded):
    problem, rng = Problem.of(compiled, embedded, Physics(noise=0.05)), np.random.default_rng(0)
    errors = [list((problem.programmed(None, rng) - embedded.bqm).quadratic.values()) for _ in range(40)]
    assert np.std(errors, axis=0).mean() == pytest.approx(0.05, rel=0.1)


def test_heavy_noise_hides_the_optimum_until_polish(compiled, embedded, chain, optimum):
    for model in compiled, embedded:
        clean, noisy = (model.solve(noise=noise, gauges=20) for noise in (0, 1))
        assert noisy.stats.stages["raw"].hits < clean.stats.stages["raw"].hits / 2
        assert noisy.best.objective == optimum(chain)


def test_weak_chains_are_reported_broken(compiled, embedded):
    weak = compiled.embed(StrictChip(), chains=embedded.chains, chain_strength=0.01).solve(raw=True).stats
    assert weak.reads_with_chain_breaks >= weak.chain_breaks > 0.1 > embedded.solve(raw=True).stats.chain_breaks


@pytest.mark.parametrize("name", ["qpu", "hybrid"])
def test_without_a_token_the_user_is_told_how_to_get_one(compiled, name, monkeypatch):
    monkeypatch.setattr(dwave.cloud.config, "load_config", dict)
    with pytest.raises(ic.InputError, match=r"(?s)needs a D-Wave Leap API token.*dwave config create"):
        compiled.solve(sampler=name)


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setattr(dwave.cloud.config, "load_config", lambda: {"token": "not-a-token"})


def test_the_command_compiles_for_the_qpu_and_closes_it(token, monkeypatch, capsys):
    chip = StrictChip()
    monkeypatch.setattr(dwave.system, "DWaveSampler", lambda: chip)
    assert main(["solve", "examples/thesis_rnn.qnn", "--sampler", "qpu", "--param", "annealing_time=50"]) == 0
    assert "qubits, goal qubits" in capsys.readouterr().out
    assert chip.is_closed


def test_hybrid_is_asked_once(compiled, chain, optimum, token, monkeypatch):
    limits = []

    class Hybrid(dimod.ExactSolver, dimod.Scoped):
        def sample(self, bqm, time_limit):
            limits.append(time_limit)
            return super().sample(bqm).truncate(1)

        def close(self):
            pass

    hybrid = Hybrid()
    hybrid.parameters = {"time_limit": []}
    monkeypatch.setattr(dwave.system, "LeapHybridSampler", lambda: hybrid)
    result = compiled.solve(sampler="hybrid", time_limit=3)
    assert (limits, result.stats.reads, result.best.objective) == ([3], 1, optimum(chain))


def test_a_failure_of_the_service_is_a_plain_error(compiled, token, monkeypatch):
    def no_solver():
        raise SolverNotFoundError("no solver is available")

    monkeypatch.setattr(dwave.system, "DWaveSampler", no_solver)
    with pytest.raises(ic.IsingcError, match="no solver is available"):
        compiled.solve(sampler="qpu")
