"""What each stage achieved, kept apart, so that none takes credit for another's work."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from tabulate import tabulate

from isingc.sampling.jobs import Job
from isingc.sampling.rounds import Round, describe_rounds
from isingc.sampling.scoring import Assignments

_CONFIDENCE = 0.99


@dataclass(frozen=True)
class Stage:
    feasible: float  # the share of reads
    hits: float  # the share that are as good as the answer, which need not be the optimum
    best: float | None  # the objective of its best feasible read
    seconds: float  # on the clock, with the stages before it
    time_to_solution: float | None  # the seconds that would give a hit 99 times in 100; None without any hit

    @staticmethod
    def of(reads: Assignments, answer: Assignments, seconds: float, maximize: bool, is_whole: bool = False) -> "Stage":
        """With `is_whole`, the stage's work does not shrink with fewer reads, so a run cannot be cut short."""
        is_feasible = reads.miss == 0
        hits = float(reads.hits(answer).mean())
        best = float(reads.energy[is_feasible].min()) * (-1 if maximize else 1) + 0.0 if is_feasible.any() else None
        needed = 1.0 if hits in (0, 1) else max(1.0, math.log(1 - _CONFIDENCE) / math.log(1 - hits))
        runs = math.ceil(needed / len(is_feasible)) if is_whole else needed / len(is_feasible)
        return Stage(float(is_feasible.mean()), hits, best, seconds, seconds * runs if hits else None)


@dataclass(frozen=True)
class Stats:
    sampler: str
    goal: str
    reads: int
    seed: int
    variables: int
    qubits: int | None  # None: not embedded
    noise: float
    temperature: float | None  # of the simulated chip; None if none was simulated
    gauges: int
    found_by: str | None  # the first stage that reached the answer; None if nothing is feasible
    stages: dict[str, Stage]
    chain_breaks: float | None  # the share of all chains in all reads
    reads_with_chain_breaks: float | None
    broken: dict[str, float]  # the gadgets most often broken, each with its share of the raw reads
    rounds: list[Round]  # empty if the compiled model was sampled as it is
    jobs: int  # how many times the sampler was programmed
    anneals: int
    chip_seconds: float | None  # Ocean's estimate of the QPU access time; None: not on a chip
    job_log: list[Job]
    failure: str | None  # why sampling stopped before all its reads were drawn

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        size = f"{self.variables:,} variables" + (f" on {self.qubits:,} qubits" if self.qubits else "")
        facts = [
            ("sampler", f"{self.sampler}, {self.reads:,} reads, seed {self.seed}"),
            ("model", f"{size}, goal {self.goal}"),
        ]
        if self.rounds:
            facts.append(("rounds", describe_rounds(self.rounds)))
        if self.temperature is not None:
            facts.append(("simulated", f"temperature {self.temperature:g}, noise {self.noise:g}"))
        if self.chip_seconds is not None:
            time = f"{1000 * self.chip_seconds:,.0f} ms by Ocean's estimate"
            facts.append(("chip time", f"{time}, for {self.anneals:,} anneals in {self.jobs:,} job(s)"))
        if self.failure:
            facts.append(("stopped early", self.failure))
        if self.gauges:
            facts.append(("gauges", f"{self.gauges:,}"))
        if self.chain_breaks is not None:
            facts.append(
                ("chain breaks", f"{self.chain_breaks:.2%} of chains, in {self.reads_with_chain_breaks:.1%} of reads")
            )
        if self.broken:
            facts.append(
                ("most broken", "\n".join(f"{name} in {share:.0%} of reads" for name, share in self.broken.items()))
            )
        facts.append(("found by", self.found_by or "nothing: no feasible assignment was found"))
        rows = [[name, *asdict(stage).values()] for name, stage in self.stages.items()]
        headers = ["stage", "feasible", "best hit", "best", "seconds", "s to solution"]
        stages = tabulate(rows, headers, floatfmt=["", ".1%", ".1%", ".10g", ".3g", ".3g"], missingval="-")
        return f"{tabulate(facts, tablefmt='plain', disable_numparse=True)}\n\n{stages}"
