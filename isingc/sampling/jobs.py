"""Drawing reads: split into jobs, run, and brought back to the logical model's bits."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple

import dimod
import numpy as np
from tqdm import tqdm

from isingc.errors import InputError
from isingc.ir.numbers import Array
from isingc.sampling.leap import reads_per_job
from isingc.sampling.problem import Problem
from isingc.sampling.samplers import Sampler
from isingc.sampling.schedules import Options, updates_per_sweep

_UPDATES_PER_JOB = 10**7  # about a tenth of a second: enough to share out, and soon over after Ctrl-C
_FEWEST_READS_PER_JOB = 4  # each job converts the model anew


class _Job(NamedTuple):
    bqm: Any
    gauge: Array | None
    reads: int
    seed: int


def draw(
    sampler: Sampler,
    problem: Problem,
    given: Mapping[str, Any],
    reads: int,
    gauges: int,
    rng: np.random.Generator,
    progress: bool,
) -> Any:
    """A BINARY SampleSet of the logical model, with one row for each read.

    The split into jobs and their seeds depend on the problem alone, so that the number of cores changes nothing.
    """
    labels = list(problem.bqm.variables)
    if not labels:
        return dimod.SampleSet.from_samples((np.zeros((reads, 0), np.int8), []), "BINARY", problem.bqm.offset)
    with _blamed_on(sampler):
        options = sampler.options(problem, given)
        size = _job_size(sampler, problem, options, reads)
    parts = []
    with (
        # A read cannot be stopped. Unlike an executor's threads, these are not waited for after Ctrl-C.
        ThreadPool(os.cpu_count() if sampler.is_threaded else 1) as pool,
        tqdm(desc="sampling", total=reads, unit="read", disable=None if progress else True, leave=False) as bar,
    ):
        for jobs in _programmings(problem, reads, gauges, size, rng):
            for part in (pool.imap if sampler.is_threaded else map)(lambda job: _run(sampler, job, options), jobs):
                parts.append(part)
                bar.update(len(part))
    bits = np.concatenate(parts)
    if not len(bits):
        raise InputError(f"the sampler `{sampler.name}` returned no samples")
    if problem.embedding:
        return problem.embedding.unembed(dimod.SampleSet.from_samples((bits, labels), "BINARY", 0, sort_labels=False))
    return dimod.SampleSet.from_samples((bits, labels), "BINARY", 0, sort_labels=False)


def _job_size(sampler: Sampler, problem: Problem, options: Options, reads: int) -> int:
    if sampler.is_threaded and "initial_states" not in options:
        return max(
            _FEWEST_READS_PER_JOB, _UPDATES_PER_JOB // (options.get("num_sweeps", 1000) * updates_per_sweep(problem))
        )
    return reads_per_job(sampler.dimod, options) or reads


def _programmings(
    problem: Problem, reads: int, gauges: int, size: int, rng: np.random.Generator
) -> Iterator[list[_Job]]:
    for share, stream in zip(_shares(reads, gauges or 1), rng.spawn(gauges or 1), strict=True):
        gauge = problem.random_gauge(stream) if gauges else None
        bqm = problem.programmed(gauge, stream)
        # A seed of 0 would make the path-integral sampler unrepeatable.
        yield [_Job(bqm, gauge, count, int(stream.integers(1, 2**31))) for count in _shares(share, -(-share // size))]


def _shares(total: int, parts: int) -> Iterable[int]:
    return (total // parts + (part < total % parts) for part in range(parts))


def _run(sampler: Sampler, job: _Job, options: Options) -> Array:
    """One row of bits for each read, in the order of the model's variables."""
    own = {name: value for name, value in (("num_reads", job.reads), ("seed", job.seed)) if sampler.takes(name)}
    with _blamed_on(sampler):
        found = sampler.dimod.sample(job.bqm, **own, **options)
        if not len(found):
            return np.zeros((0, job.bqm.num_variables), np.int8)
        if "num_reads" not in own:  # such a sampler may list every state there is
            found = found.truncate(job.reads)
        columns = [found.variables.index(label) for label in job.bqm.variables]
    bits = np.repeat(found.record.sample[:, columns] > 0, found.record.num_occurrences, axis=0)
    return np.asarray(bits if job.gauge is None else bits ^ job.gauge, np.int8)


@contextmanager
def _blamed_on(sampler: Sampler) -> Iterator[None]:
    """Samplers answer an option's bad value with one of Python's own errors."""
    try:
        yield
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"the sampler `{sampler.name}` refused the job: {error}") from error
