"""Reads are delivered on any sampler, and those that were paid for are kept. Every service here is a mock."""

from types import SimpleNamespace

import dimod
import numpy as np
import pytest
from dwave.cloud.exceptions import SolverFailureError
from dwave.cloud.solver import StructuredSolver
from dwave.cloud.testing.mocks import qpu_problem_timing_data
from dwave.system.testing import MockDWaveSampler

import isingc as ic


class Undeclared(dimod.Sampler):
    """Names its options as OpenJij does: in the signature alone."""

    parameters = properties = None

    def __init__(self, most=np.inf):
        self.parameters, self.properties, self.most, self.calls = {}, {}, most, []

    def sample(self, bqm, num_reads=None, num_sweeps=None, seed=None):
        self.calls.append(num_sweeps)
        return dimod.RandomSampler().sample(bqm, num_reads=int(min(num_reads or 1, self.most)), seed=seed)


class OneAtATime(Undeclared):
    def sample(self, bqm, seed=None):
        return super().sample(bqm, seed=seed)


class Qpu(MockDWaveSampler):
    def __init__(self, failing_job=None, **properties):
        timing = {"problem_timing_data": qpu_problem_timing_data(), "problem_run_duration_range": [0, 1e6]}
        super().__init__(topology_type="chimera", topology_shape=[3, 3, 4], properties=timing | properties)
        self.failing_job, self.jobs = failing_job, []

    def sample(self, bqm, **options):
        if len(self.jobs) + 1 == self.failing_job:
            return dimod.SampleSet.from_future(None, self.fail)  # as on the service, it fails when it is first read
        self.jobs.append((bqm, options))
        return super().sample(bqm, num_reads=options["num_reads"])

    def fail(self, _):
        raise SolverFailureError("out of quota")

    def microseconds(self, bqm, options):
        solver = SimpleNamespace(properties=self.properties)
        return StructuredSolver.estimate_qpu_access_time(solver, len(bqm), **options)


@pytest.fixture(scope="module")
def compiled(chain):
    return chain.compile()


@pytest.fixture(scope="module")
def embedded(compiled):
    return compiled.embed(Qpu())


@pytest.mark.parametrize("sampler", [Undeclared(), Undeclared(most=3), OneAtATime()])
def test_the_reads_that_were_asked_for_are_delivered(compiled, sampler):
    result = compiled.solve(sampler=sampler, reads=20, raw=True)
    assert result.stats.reads == result.stats.anneals == 20
    assert len(result.sampleset.aggregate()) > 10
    assert result.stats.jobs == len(sampler.calls)


def test_options_in_a_signature_get_through_a_composite(compiled):
    sampler = Undeclared()
    compiled.solve(sampler=dimod.TrackingComposite(sampler), reads=5, raw=True, num_sweeps=7)
    assert set(sampler.calls) == {7}
    with pytest.raises(ic.InputError, match="no option `sweeps`"):
        compiled.solve(sampler=sampler, sweeps=7)


def test_openjij(compiled, chain, optimum):
    sampler = pytest.importorskip("openjij").SASampler()
    result = compiled.solve(sampler=sampler, reads=20, raw=True, num_sweeps=200)
    assert (result.stats.reads, result.best.objective) == (20, optimum(chain))


def test_finished_jobs_outlive_a_failure(embedded):
    chip = Qpu(failing_job=3, num_reads_range=[1, 10])
    with pytest.warns(UserWarning, match="job 3 failed.*out of quota"):
        stats = embedded.solve(sampler=chip, reads=50, raw=True).stats
    assert (stats.jobs, stats.anneals) == (2, sum(options["num_reads"] for _, options in chip.jobs))
    assert "out of quota" in str(stats)
    assert len({job["problem_id"] for job in stats["job_log"]}) == 2
    assert all(job.timing["qpu_access_time"] > 0 for job in stats.job_log)
    with pytest.raises(SolverFailureError):
        embedded.solve(sampler=Qpu(failing_job=1))


def test_jobs_fit_the_time_that_ocean_estimates(embedded):
    chip = Qpu()
    stats = embedded.solve(sampler=chip, reads=4000, rounds=1, raw=True, reduce_intersample_correlation=True).stats
    times = [chip.microseconds(*job) for job in chip.jobs]
    assert max(times) <= 1e6 < sum(times)
    assert stats.chip_seconds == pytest.approx(sum(times) / 1e6)


@pytest.mark.parametrize("as_list", [False, True])
def test_a_gauge_turns_the_initial_state_and_the_flux_biases(embedded, as_list):
    chip, qubits = Qpu(), list(embedded.bqm.variables)
    state = {qubit: (-1) ** qubit for qubit in qubits}
    given = [state.get(qubit, 3) for qubit in range(72)] if as_list else state
    flux = [1e-5 * state.get(qubit, 0) for qubit in range(72)]
    embedded.solve(sampler=chip, reads=6, raw=True, gauges=6, initial_state=given, flux_biases=flux)
    starts = [{qubit: options["initial_state"][qubit] for qubit in qubits} for _, options in chip.jobs]
    assert len({tuple(start.values()) for start in starts}) > 3
    for (bqm, options), start in zip(chip.jobs, starts, strict=True):
        scale = bqm.offset / embedded.bqm.offset
        assert bqm.energy(start) == pytest.approx(scale * embedded.bqm.energy(state))
        assert options["flux_biases"] == [1e-5 * start.get(qubit, 0) for qubit in range(72)]


def test_a_gauge_turns_the_initial_states_of_an_annealer(compiled):
    start = dict(compiled.solve(sampler="exact", reads=1, raw=True).sampleset.first.sample)
    options = {"initial_states": start, "initial_states_generator": "tile", "beta_schedule": [1e3]}
    result = compiled.solve(reads=4, gauges=4, raw=True, **options)
    assert [dict(sample) for sample in result.sampleset.samples()] == [start] * 4


def test_what_would_waste_a_paid_job_is_refused(compiled):
    chip = Qpu()
    for sampler in chip, dimod.TrackingComposite(chip):
        with pytest.raises(ic.InputError, match="paid for"):
            compiled.solve(sampler=sampler, noise=0.01)
    assert not chip.jobs
    hybrid = OneAtATime()
    hybrid.properties["category"] = "hybrid"
    assert compiled.solve(sampler=hybrid, raw=True).stats.jobs == 1
    with pytest.raises(ic.InputError, match="gauges do nothing"):
        compiled.solve(sampler=hybrid, gauges=2)
