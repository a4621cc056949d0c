"""How reads are shared among rounds, and the loop that runs them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isingc.artifact import Artifact
from isingc.errors import InputError
from isingc.hardware.ising import Ising
from isingc.hardware.physics import Physics
from isingc.ir.numbers import Array
from isingc.sampling.checks import checked_count
from isingc.sampling.jobs import Session
from isingc.sampling.problem import Problem
from isingc.sampling.rounds.tuner import Tuner
from isingc.sampling.runs import Drawn, Share, as_sampleset
from isingc.sampling.samplers import Sampler

_MOST_ROUNDS = 100  # by then the multipliers have settled, and larger rounds serve better than more
FEWEST_ROUNDS = 10  # in fewer, they have not, and the proved model does as well
_READS_PER_ROUND = 4  # at least; their mean is the subgradient
_COUPLERS_PER_READ = 25_000  # handing over this many takes as long as a simulated read, which should be most of a round
FEWEST_READS = FEWEST_ROUNDS * _READS_PER_ROUND
_FREE_SHARE = 0.3  # of the rounds, before any is anchored: an early best read is not worth staying near
_FREE_EVERY = 3  # after that, one round in so many stays free, to keep the multipliers true and to look elsewhere


def count_rounds(asked: int | None, artifact: Artifact, sampler: Sampler, reads: int, given: Mapping[str, Any]) -> int:
    """The rounds that were asked for, or else as many as suit the model, the sampler and its options."""
    weighted = artifact.lowering
    if asked is not None and checked_count("rounds", asked, 1, reads) > 1 and weighted is None:
        raise InputError("a saved model cannot be sampled in rounds", hint="solve its program, or give `rounds=1`")
    if weighted is None or not len(weighted.weights) or sampler.keeps_to_one_round:
        return 1
    if asked is not None:
        return asked
    # Weights that the user set or tuned are meant to be sampled. So are starting states, which belong to one job.
    is_set = weighted.is_reweighted or "initial_states" in given
    is_slow = sampler.is_size_limited and not sampler.is_chip  # it trains anew for each model
    return 1 if is_set or is_slow else usual_rounds(reads, artifact)


def usual_rounds(reads: int, artifact: Artifact) -> int:
    rounds = reads // max(_READS_PER_ROUND, artifact.bqm.num_interactions // _COUPLERS_PER_READ)
    return 1 if rounds < FEWEST_ROUNDS else min(rounds, _MOST_ROUNDS)


class RunInRounds:
    """Rounds on a sampler that can couple any two bits."""

    def __init__(
        self,
        artifact: Artifact,
        session: Session,
        shares: list[Share],
        rng: np.random.Generator,
        physics: Physics | None,
    ) -> None:
        self._artifact, self._session, self._shares, self._physics = artifact, session, shares, physics
        self._tuner = Tuner(artifact, len(shares), rng)
        self._rows: list[Array] = []

    def sample(self) -> None:
        tuner, session, physics = self._tuner, self._session, self._physics
        proved = Problem.of(self._artifact, None, physics)
        for number, share in enumerate(self._shares):
            kind = _choose_kind(tuner, number, len(self._shares))
            problem = proved if kind == "proved" else as_problem(tuner, tuner.model(kind == "anchored"), physics)
            bits = np.ascontiguousarray(session.sample(problem, *share, kept=self._rows).T, np.uint8)
            if bits.size and kind == "proved":
                tuner.judge(bits, "proved", tuner.lagrangian.proved)
            elif bits.size:
                tuner.observe(bits)
            if session.failure:
                return

    def conclude(self) -> Drawn | None:
        if not self._rows:
            return None
        sampleset = as_sampleset(np.concatenate(self._rows), self._artifact.labels)
        return Drawn(sampleset, {"rounds": list(self._tuner.history.rounds)})


def _choose_kind(tuner: Tuner, number: int, rounds: int) -> str:
    """The first round samples the proved model, whose reads tend to be feasible and give the others a mark to beat.

    Until they beat it, that model keeps a share of the rounds. With no objective it then keeps them all, since any
    feasible read is an optimum, and the proved model favours none of them.
    """
    leader = next((each.kind for each in reversed(tuner.history.rounds) if each.is_record), None)
    if not number or (leader == "proved" and not tuner.has_objective):
        return "proved"
    turn = number % _FREE_EVERY if number >= _FREE_SHARE * rounds else 0
    return "free" if not turn else "proved" if turn == 1 and leader == "proved" else "anchored"


def as_problem(tuner: Tuner, spins: Ising, physics: Physics | None = None) -> Problem:
    kept = np.flatnonzero(spins.j)
    spins = spins._replace(first=spins.first[kept], second=spins.second[kept], j=spins.j[kept])
    bqm = spins.to_bqm(tuner.lagrangian.artifact.labels)
    return Problem.logical(bqm, tuner.finest, physics) if physics else Problem(bqm, spins, tuner.finest)
