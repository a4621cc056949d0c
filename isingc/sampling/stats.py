"""What each stage achieved, kept apart, so that none takes credit for another's work."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from tabulate import tabulate

from isingc.notebook import html_table
from isingc.sampling.jobs import Job
from isingc.sampling.rounds import Round, describe_rounds
from isingc.sampling.scoring import Assignments

_CONFIDENCE = 0.99
_HEADERS = ["stage", "feasible", "best hit", "best", "seconds", "s to solution"]
_FORMATS = ["", ".1%", ".1%", ".10g", ".3g", ".3g"]


@dataclass(frozen=True)
class Stage:
    """What one stage made of the reads, or what the runs of the search came to.

    Attributes:
        feasible: The share of them that meet every requirement.
        hits: The share that are as good as the reference. Without one, that is the answer, which need not be optimal.
        best: The objective of the best feasible one.
        seconds: On the clock, with the stages before it.
        time_to_solution: The seconds that would give a hit 99 times in 100; None without any hit.
    """

    feasible: float
    hits: float
    best: float | None
    seconds: float
    time_to_solution: float | None

    @staticmethod
    def of(
        reads: Assignments,
        answer: Assignments,
        seconds: float,
        maximize: bool,
        is_whole: bool = False,
        goal: float | None = None,
    ) -> "Stage":
        """With `is_whole`, the stage's work does not shrink with fewer reads, so a run cannot be cut short.

        A hit has the energy `goal`, or else is as good as the answer.
        """
        is_feasible = reads.miss == 0
        hits = float((reads.hits(answer) if goal is None else reads.reach(goal)).mean())
        best = float(reads.energy[is_feasible].min()) * (-1 if maximize else 1) + 0.0 if is_feasible.any() else None
        needed = 1.0 if hits in (0, 1) else max(1.0, math.log(1 - _CONFIDENCE) / math.log(1 - hits))
        runs = math.ceil(needed / len(is_feasible)) if is_whole else needed / len(is_feasible)
        return Stage(float(is_feasible.mean()), hits, best, seconds, seconds * runs if hits else None)


@dataclass(frozen=True, kw_only=True)
class Stats:
    """How an answer was found, and at what cost. `stats[name]` reads a field as plain data.

    Attributes:
        found_by: The first stage that reached the answer; None if nothing is feasible.
        stages: By name, in the order in which they may claim the answer.
        method: What found the best of the stage `searched`: local search, beam search, dynamic programming or
            presolve.
        reference: The objective that counts as a hit, if one was given.
        is_judged: Whether the objectives and verdicts are those of a judge.
        stopped: What ended the call early, if anything: Ctrl-C or the time limit.
        not_sampled: Why the program was only searched. The fields from `sampler` on are then empty.
        qubits: None if the model was not embedded.
        copies: How many copies of the model were on the chip at once.
        parts: How many parts of the model were on the chip at once, if it came to parts.
        temperature: That of the simulated chip; None if none was simulated.
        gauges: How many were used, which is at least one for each round.
        chain_breaks: The share of all chains in all reads.
        broken: The gadgets most often broken, each with its share of the raw reads.
        rounds: Empty if the compiled model was sampled as it is.
        jobs: How many times the sampler was programmed.
        chip_seconds: Ocean's estimate of the QPU access time; None if the model was not on a chip.
        failure: Why sampling stopped before all its reads were drawn.
    """

    seed: int
    found_by: str | None
    stages: dict[str, Stage]
    method: str | None = None
    reference: float | None = None
    is_judged: bool = False
    stopped: str | None = None
    not_sampled: str | None = None
    sampler: str | None = None
    goal: str | None = None
    reads: int = 0
    variables: int = 0
    qubits: int | None = None
    copies: int = 0
    parts: int = 0
    noise: float = 0
    temperature: float | None = None
    gauges: int = 0
    chain_breaks: float | None = None
    reads_with_chain_breaks: float | None = None
    broken: dict[str, float] = field(default_factory=dict)
    rounds: list[Round] = field(default_factory=list)
    jobs: int = 0
    anneals: int = 0
    chip_seconds: float | None = None
    job_log: list[Job] = field(default_factory=list)
    failure: str | None = None

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        return asdict(self)

    def __str__(self) -> str:
        stages = tabulate(self._rows(), _HEADERS, floatfmt=_FORMATS, missingval="-")
        return f"{tabulate(self._facts(), tablefmt='plain', disable_numparse=True)}\n\n{stages}"

    def _repr_html_(self) -> str:
        rows = [
            ["-" if x is None else format(x, f) for x, f in zip(row, _FORMATS, strict=True)] for row in self._rows()
        ]
        return html_table(self._facts()) + html_table(rows, _HEADERS)

    def _rows(self) -> list[list[Any]]:
        return [[name, *asdict(stage).values()] for name, stage in self.stages.items()]

    def _facts(self) -> list[tuple[str, str]]:
        facts = [("only searched", self.not_sampled)] if self.not_sampled else self._facts_of_sampling()
        if self.is_judged:
            facts.append(("scored by", "the judge; `own` is the model's score"))
        if self.stopped:
            facts.append(("stopped by", self.stopped))
        if self.reference is not None:
            facts.append(("a hit is", f"an objective of {self.reference:.10g} or better"))
        return [*facts, ("found by", self._describe_finder())]

    def _describe_finder(self) -> str:
        if self.found_by == "searched":
            return f"searched ({self.method})"
        tossed = self.stages.get("random, merged")
        if self.found_by == "raw" and tossed and tossed.best is not None and tossed.best == self.stages["raw"].best:
            return "raw, but merging coin tosses did as well"
        return self.found_by or "nothing: no feasible assignment was found"

    def _facts_of_sampling(self) -> list[tuple[str, str]]:
        size = f"{self.variables:,} variables" + (f" on {self.qubits:,} qubits" if self.qubits else "")
        facts = [
            ("sampler", f"{self.sampler}, {self.reads:,} reads, seed {self.seed}"),
            ("model", f"{size}, goal {self.goal}"),
        ]
        if self.copies > 1 or self.parts:
            copies = [f"{self.copies:,} {'copies' if self.copies > 1 else 'copy'} of the model"] * bool(self.copies)
            parts = [f"{self.parts:,} part(s) a job, chosen and merged classically"] * bool(self.parts)
            facts.append(("on the chip", "; then ".join(copies + parts)))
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
        return facts
