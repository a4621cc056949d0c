"""Learns one fixed model in rounds, for a machine that isingc cannot call."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import dimod
import numpy as np

from isingc.artifact import Artifact
from isingc.errors import InputError
from isingc.hardware.ising import Ising
from isingc.ir.numbers import Array
from isingc.limits import MAX_READS
from isingc.sampling.checks import checked_count
from isingc.sampling.jobs import Session, split_evenly
from isingc.sampling.problem import Problem
from isingc.sampling.rounds.loop import FEWEST_READS, FEWEST_ROUNDS, as_problem, usual_rounds
from isingc.sampling.rounds.tuner import Tuner
from isingc.sampling.samplers import opened

_AnyArtifact = TypeVar("_AnyArtifact", bound=Artifact)

# Shares of the rounds. The multipliers settle in the first part. They are averaged over the second, since each round's
# own are noisy. In the rest only the common weight moves, until the fixed model gives feasible reads.
_SETTLED, _AVERAGED = 0.4, 0.75
_FEASIBLE = 0.1  # the share of reads to aim for: the best of many lies where few are feasible
_FACTOR_STEP = 0.12  # of the logarithm of the common weight, for a round with no feasible read
_FACTOR_RANGE = 0.7, 2.5  # beyond it, the averaged multipliers no longer suit the weights
_FRACTION_BITS = (
    32  # that a bias keeps. Sums of such are exact, so a change of vartype leaves no dust to mislead a sampler
)


def tune(
    artifact: _AnyArtifact, sampler: Any, reads: int, seed: int, params: Mapping[str, Any], progress: bool
) -> _AnyArtifact:
    """The same artifact with other biases. No read is built into them: the rounds here are never anchored."""
    weighted, reads = artifact.internals, checked_count("reads", reads, FEWEST_READS, MAX_READS)
    if weighted.is_tuned:
        raise InputError("this model is tuned already", hint="tune the model that it came from, with more reads")
    sampling_rng, tuning_rng = np.random.default_rng(checked_count("the seed", seed, 0, 2**64 - 1)).spawn(2)
    with opened(sampler) as source:
        source.check(params)
        if source.keeps_to_one_round or source.is_chip:
            raise InputError(
                f"the sampler `{source.name}` cannot tune a model",
                hint="tuning needs many reads a job, of a model in which any two bits may be coupled: use `sa`",
            )
        if not len(weighted.weights):
            return artifact
        shares = split_evenly(reads, max(usual_rounds(reads, artifact), FEWEST_ROUNDS))
        tuner = Tuner(artifact, len(shares), tuning_rng)
        with Session(source, params, sampling_rng, reads, progress) as session:
            weights, spins = _learn(tuner, session, shares)
    by_item = np.zeros(len(weighted.weights))
    np.maximum.at(by_item, tuner.lagrangian.owners, weights * weighted.den)
    note = f"tuned on {reads:,} reads of {source.name}: energies only approximate the objective, and nothing is proved"
    if tuner.history.best is None:
        note += "; none of those reads was feasible"
    return replace(
        artifact,
        bqm=_as_bqm(spins, artifact.labels, weighted.bias_bits),
        lowering=replace(weighted, weights=by_item, is_tuned=True),
        notes=(*artifact.notes, note),
    )


def _learn(tuner: Tuner, session: Session, shares: list[int]) -> tuple[Array, Ising]:
    def sample(problem: Problem, reads: int) -> Array:
        found = session.sample(problem, reads)
        if session.failure:
            raise InputError(f"tuning stopped: {session.failure}")
        return np.ascontiguousarray(found.T, np.uint8)

    lagrangian, states = tuner.lagrangian, []
    settled, averaged = (round(part * len(shares)) for part in (_SETTLED, _AVERAGED))
    tuner.judge(sample(Problem.of(lagrangian.artifact, None, None), shares[0]), "proved", lagrangian.proved)
    for reads in shares[1:averaged]:
        tuner.observe(sample(as_problem(tuner, tuner.model()), reads))
        states.append((np.log(tuner.weights()), *tuner.multiplier_terms()))
    logs, linear, offset = (np.mean(part, axis=0) for part in zip(*states[settled:], strict=True))

    def fixed(factor: float) -> tuple[Array, Ising]:
        weights = factor * np.exp(logs)
        return weights, tuner.assemble(weights, linear, float(offset))

    factors = [1.0]
    for reads in shares[averaged:]:
        weights, spins = fixed(factors[-1])
        feasible = np.isfinite(tuner.judge(sample(as_problem(tuner, spins), reads), "free", weights)).mean()
        change = _FACTOR_STEP * max(1 - feasible / _FEASIBLE, -1)
        factors.append(float(np.clip(factors[-1] * math.exp(change), *_FACTOR_RANGE)))
    return fixed(float(np.mean(factors[len(factors) // 2 :])))


def _as_bqm(spins: Ising, labels: list[str], bias_bits: int | None) -> Any:
    """BINARY. With `bias_bits`, the biases are scaled to fill signed integers of that width, and rounded."""
    grain = 2.0 ** (math.frexp(np.abs(np.concatenate([spins.h, spins.j])).max())[1] - _FRACTION_BITS)
    h, j = (np.rint(part / grain) * grain for part in (spins.h, spins.j))
    linear, couplers, offset = 2 * (h - spins.sum_at_spins(j)), 4 * j, spins.offset - h.sum() + j.sum()
    if bias_bits:
        scale = (2 ** (bias_bits - 1) - 1) / np.abs(np.concatenate([linear, couplers])).max()
        linear, couplers, offset = (np.rint(scale * part) for part in (linear, couplers, offset))
    kept = np.flatnonzero(couplers)
    return dimod.BinaryQuadraticModel.from_numpy_vectors(
        linear, (spins.first[kept], spins.second[kept], couplers[kept]), offset, "BINARY", variable_order=labels
    )
