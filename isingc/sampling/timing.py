"""The time that a job takes on a chip, as Ocean estimates it."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from isingc.hardware.targets import properties_of

_ADVANTAGE_QUBITS = 5_627


def estimate_seconds(sampler: Any, qubits: int, reads: int, options: Mapping[str, Any]) -> float:
    """A sampler that states no timing of its own is taken to be an Advantage, with the figures that Ocean records."""
    from dwave.cloud.solver import StructuredSolver
    from dwave.cloud.testing.mocks import qpu_problem_timing_data

    timing = properties_of(sampler).get("problem_timing_data") or qpu_problem_timing_data("advantage")
    solver = SimpleNamespace(properties={"problem_timing_data": timing})  # all that the estimate reads of a solver
    return float(StructuredSolver.estimate_qpu_access_time(solver, qubits, reads, **options)) / 1e6


def most_reads_per_job(sampler: Any, qubits: int, options: Mapping[str, Any]) -> int | None:
    """By a QPU's limits on the number of reads and on their total time; None if the sampler states no limit."""
    properties = properties_of(sampler)
    if "num_reads_range" not in properties:
        return None
    most = int(properties["num_reads_range"][1])
    if "problem_run_duration_range" not in properties:
        return most
    if not properties.get("problem_timing_data"):  # allow for the slowest readout
        qubits = _ADVANTAGE_QUBITS
    programming, with_one_read = (estimate_seconds(sampler, qubits, reads, options) for reads in (0, 1))
    available = properties["problem_run_duration_range"][1] / 1e6 - programming
    return max(1, min(most, int(available / (with_one_read - programming))))
