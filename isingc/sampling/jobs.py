"""Drawing reads: split into jobs, run, and accounted for."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple, Self

import numpy as np
from tqdm import tqdm

from isingc.clock import Clock
from isingc.errors import InputError
from isingc.ir.numbers import Array
from isingc.sampling.problem import Problem
from isingc.sampling.samplers import Sampler
from isingc.sampling.schedules import USUAL_SWEEPS, Options, updates_per_sweep
from isingc.sampling.timing import estimate_seconds, most_reads_per_job

_UPDATES_PER_TASK = 10**7  # about a tenth of a second: enough to share out, and soon over after Ctrl-C
_FEWEST_READS_PER_TASK = 4  # each task converts the model anew


@dataclass(frozen=True)
class Job:
    """One programming of the sampler, and the anneals that followed it.

    Attributes:
        anneals: How many times the whole programmed model was sampled.
        chip_seconds: Ocean's estimate of the QPU access time, or None if the model was not on a chip.
        problem_id: The service's name for the job, if it gave one.
        timing: The service's own timing, in microseconds.
    """

    anneals: int
    chip_seconds: float | None = None
    problem_id: str | None = None
    timing: dict[str, float] = field(default_factory=dict)


class _Programming(NamedTuple):
    bqm: Any
    options: Options
    is_on_chip: bool
    rng: np.random.Generator


class Session:
    """One run's use of a sampler, as a context manager. Every read goes through `sample`.

    Attributes:
        jobs: Those that have finished.
        failure: Why sampling stopped early, if it did. No job is sent after that.
        gauges: How many have been drawn.
    """

    def __init__(
        self,
        sampler: Sampler,
        given: Mapping[str, Any],
        rng: np.random.Generator,
        reads: int,
        progress: bool = False,
        clock: Clock | None = None,
    ) -> None:
        """`given` are the user's options for the sampler, and `reads` is the length of the progress bar.

        Sampling stops early once the clock runs out. Ctrl-C cancels the clock, if there are reads to keep.
        """
        self._clock = clock or Clock()
        self.sampler, self.given, self._rng = sampler, given, rng
        self.jobs: list[Job] = []
        self.failure: str | None = None
        self.gauges = 0
        self._open = ExitStack()
        self._bar = tqdm(desc="sampling", total=reads, unit="read", disable=None if progress else True, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        self._open.close()

    def sample(self, problem: Problem, reads: int, gauges: int = 0, kept: list[Array] | None = None) -> Array:
        """One row of bits for each read, with a column for each of the problem's spins.

        Reads may have been paid for. So a failure is raised only if nothing has been read yet: a later one sets
        `failure`, and leaves this call and all later ones short of rows. Each job's rows are also added to `kept` as
        soon as they arrive, for a caller that may be abandoned.
        """
        width, kept = len(problem.spins.h), [] if kept is None else kept
        if not width:
            kept.append(np.zeros((reads, 0), np.int8))
            return kept[-1]
        parts = [np.zeros((0, width), np.int8)]
        try:
            for part in () if self.failure else self._run_all(problem, reads, gauges):
                kept.append(part)
                parts.append(part)
                if not self._clock.left:
                    self.stop("its share of the time limit was spent")
                    break
        except KeyboardInterrupt:
            if not self.jobs:
                raise
            self._clock.cancelled = True
            self.stop("Ctrl-C")
        except Exception as error:
            if not self.jobs:
                raise
            self.failure = f"job {len(self.jobs) + 1} failed: {getattr(error, 'message', None) or repr(error)}"
            warnings.warn(f"{self.failure}; the reads of the jobs before it are kept", stacklevel=2)
        return np.concatenate(parts)

    def stop(self, reason: str) -> None:
        """Ends the run with the reads so far."""
        self.failure = f"{reason} after {len(self.jobs):,} job(s)"

    def account(self) -> dict[str, Any]:
        """The fields of `Stats` that say what the run cost."""
        times = [job.chip_seconds for job in self.jobs if job.chip_seconds is not None]
        return {
            "jobs": len(self.jobs),
            "anneals": sum(job.anneals for job in self.jobs),
            "chip_seconds": sum(times) if times else None,
            "job_log": list(self.jobs),
            "failure": self.failure,
            "gauges": self.gauges,
        }

    def _run_all(self, problem: Problem, reads: int, gauges: int) -> Iterator[Array]:
        with self._blaming():
            options = self.sampler.options(problem, self.given)
        for share, rng in zip(split_evenly(reads, gauges or 1), self._rng.spawn(gauges or 1), strict=True):
            gauge = problem.random_gauge(rng) if gauges else None
            with self._blaming():
                turned = options if gauge is None else problem.options_in_gauge(options, gauge)
            programming = _Programming(problem.programmed(gauge, rng), turned, problem.site is not None, rng)
            self.gauges += gauge is not None
            if self.sampler.is_threaded:
                parts: Iterator[Array] = self._run_in_threads(programming, share, updates_per_sweep(problem))
            else:
                parts = self._run_in_jobs(programming, share)
            yield from (bits if gauge is None else bits ^ gauge for bits in parts)

    def _run_in_threads(self, programming: _Programming, reads: int, sweep_cost: int) -> Iterator[Array]:
        """One job. Its split into tasks, and their seeds, depend on the problem alone and not on the cores."""
        updates = programming.options.get("num_sweeps", USUAL_SWEEPS) * sweep_cost
        size = max(_FEWEST_READS_PER_TASK, _UPDATES_PER_TASK // updates)
        counts = split_evenly(reads, 1 if "initial_states" in programming.options else -(-reads // size))
        tasks = [(count, _draw_seed(programming.rng)) for count in counts]
        parts = []
        for bits, _ in self._pool.imap(lambda task: self._call(programming, *task), tasks):
            parts.append(bits)
            self._bar.update(len(bits))
            if not self._clock.left:
                break
        self._record(programming, sum(map(len, parts)), {})
        yield np.concatenate(parts)

    def _run_in_jobs(self, programming: _Programming, reads: int) -> Iterator[Array]:
        sampler = self.sampler
        with self._blaming():
            size = most_reads_per_job(sampler.dimod, programming.bqm.num_variables, programming.options) or reads
        for wanted in split_evenly(reads, -(-reads // size)):
            while wanted > 0:
                bits, info = self._call(programming, wanted, _draw_seed(programming.rng))
                self._record(programming, len(bits), info)
                self._bar.update(len(bits))
                yield bits
                # A sampler that gave too few is asked again, unless that would be billed or would only repeat them.
                wanted = 0 if sampler.service or sampler.is_exact else wanted - len(bits)

    def _call(self, programming: _Programming, reads: int, seed: int) -> tuple[Array, Mapping[str, Any]]:
        own = {name: value for name, value in (("num_reads", reads), ("seed", seed)) if self.sampler.takes(name)}
        with self._blaming():
            found = self.sampler.dimod.sample(programming.bqm, **own, **programming.options)
            if not len(found):
                raise InputError(f"the sampler `{self.sampler.name}` returned no samples")
            if "num_reads" not in own:  # such a sampler may list every state there is
                found = found.truncate(reads)
            column = {label: number for number, label in enumerate(found.variables)}
            columns = [column[label] for label in programming.bqm.variables]
        bits = np.repeat(found.record.sample[:, columns] > 0, found.record.num_occurrences, axis=0)
        return bits.astype(np.int8), found.info

    def _record(self, programming: _Programming, anneals: int, info: Mapping[str, Any]) -> None:
        seconds = None
        if programming.is_on_chip:
            options = programming.options if self.sampler.is_chip else {}
            seconds = estimate_seconds(self.sampler.dimod, programming.bqm.num_variables, anneals, options)
        name = info.get("problem_id")
        # The hybrid service puts its times beside the name.
        times = info.get("timing") or {key: value for key, value in info.items() if key.endswith("_time")}
        self.jobs.append(Job(anneals, seconds, name and str(name), dict(times) if name or self.sampler.service else {}))

    @cached_property
    def _pool(self) -> ThreadPool:
        # A read cannot be stopped. Unlike an executor's threads, these are not waited for after Ctrl-C.
        return self._open.enter_context(ThreadPool(os.cpu_count()))

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        """Samplers answer an option's bad value with one of Python's own errors."""
        try:
            yield
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"the sampler `{self.sampler.name}` refused the job: {error}") from error


def split_evenly(total: int, parts: int) -> list[int]:
    return [total // parts + (part < total % parts) for part in range(parts)]


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**31))  # a seed of 0 would make the path-integral sampler unrepeatable
