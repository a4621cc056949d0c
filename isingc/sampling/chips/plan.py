"""How a model is to lie on the chip, and in how many rounds it is sampled."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from isingc.artifact import Artifact
from isingc.clock import Clock
from isingc.errors import EmbeddingError, InputError
from isingc.hardware import Embedding, Target, as_target, embed, range_violations
from isingc.hardware.ising import Ising
from isingc.hardware.search.problem import Problem
from isingc.sampling.checks import checked_count
from isingc.sampling.request import Request
from isingc.sampling.samplers import Sampler

_PLACEMENTS = ("auto", "single", "copies", "parts")

_MOST_ROUNDS = 25  # each programming is billed at about 15 ms, the price of 60 anneals
_LEAST_ANNEALS = 4  # of a round
# A warm chip hardly ever gets all of a larger model right at once. Qubits are counted by their lower bound.
_MOST_RESOLVED_BITS, _MOST_RESOLVED_QUBITS = 80, 150
_TINY = 50  # couplers; whether so few fit is settled in a moment, even on a chip with no room to spare
_COARSE = 6  # at this ratio to the largest coupler, a typical one is as large as the temperature
_LEAST_TIMEOUT = 1e-3  # `embed` refuses 0
_OPTIONS_BY_QUBIT = {"anneal_offsets", "flux_biases", "initial_state", "initial_states"}


@dataclass(frozen=True)
class Plan:
    """With the placement `auto`, copies are tried first, and give way to parts if the chip does not resolve them."""

    target: Target
    placement: str
    embedding: Embedding | None  # None for parts
    rounds: int
    adapts_weights: bool

    @property
    def is_plain(self) -> bool:
        """Whether the embedding's own physical model is sampled, as it is."""
        return self.placement == "single" and self.rounds == 1


def find_target(artifact: Artifact, sampler: Sampler, target: Any, embedding: Embedding | None) -> Target | None:
    """The chip that a run is for, if any."""
    if target is not None and (embedding is not None or sampler.is_chip):
        raise InputError("the embedding or the sampler already names a chip", hint="leave the target out")
    if embedding is None:
        return as_target(sampler.dimod) if sampler.is_chip else None if target is None else as_target(target)
    if not isinstance(embedding, Embedding) or embedding.logical != artifact.bqm:
        raise InputError("the embedding is not one of this model", hint="use `compiled.embed(target).solve()`")
    if not sampler.is_chip:
        return embedding.target
    if faults := range_violations(embedding.bqm, sampler.dimod):
        raise InputError(
            f"this embedding cannot run on the sampler `{sampler.name}`: {faults[0]}",
            hint="leave the target out, and the model is embedded on the sampler's own working graph",
        )
    return as_target(sampler.dimod)  # the embedding may be for a flawless chip, and copies must avoid dead qubits


def make_plan(
    artifact: Artifact,
    sampler: Sampler,
    target: Target,
    embedding: Embedding | None,
    request: Request,
    is_simulated: bool,
    clock: Clock,
) -> Plan:
    """Embeds the model, unless it is to be sampled in parts."""
    placement, rounds, reads, given, seed = (
        request.placement,
        request.rounds,
        request.reads,
        request.params,
        request.seed,
    )
    if placement not in _PLACEMENTS:
        raise InputError(f"the placement must be one of {', '.join(_PLACEMENTS)}, not {placement!r}")
    by_qubit = sorted(_OPTIONS_BY_QUBIT & given.keys())
    if by_qubit and placement in ("copies", "parts"):
        raise InputError(f"`{by_qubit[0]}` is for the qubits of one embedding", hint="leave the placement out")
    has_set_chains = embedding is not None and embedding.report.chain_strength != "proved"
    if rounds is not None:
        count = checked_count("rounds", rounds, 1, reads)
    elif placement in ("auto", "single") and (by_qubit or has_set_chains or sampler.keeps_to_one_round):
        rounds = count = 1
    else:
        count = min(_MOST_ROUNDS, -(-reads // _LEAST_ANNEALS))
    weighted = artifact.lowering
    is_set = weighted is None or not len(weighted.weights) or (weighted.is_reweighted and not rounds)
    adapts = not is_set and rounds != 1

    is_warm = is_simulated or sampler.is_chip
    if not artifact.labels:
        placement, count = "single", 1
    elif placement == "auto" and (rounds == 1 or by_qubit):
        placement = "single"
    elif placement == "auto" and is_warm and count > 1 and not _may_be_resolved(artifact, target):
        placement = "parts"
    if placement != "parts" and embedding is None:
        # Parts need no search, so they can take over from one that the time limit cuts short.
        timeout = max(clock.left / 2, _LEAST_TIMEOUT) if clock.is_limited and placement == "auto" else None
        progress = request.progress and sys.stderr.isatty()
        try:
            embedding = embed(artifact.bqm, target, seed=seed, timeout=timeout, progress=progress)
        except EmbeddingError:
            if placement != "auto":
                raise
            placement = "parts"
    if placement == "auto" and not is_warm:  # on an ordinary annealer, each copy costs as much as a read of its own
        placement, count = "single", count if rounds or adapts else 1
    return Plan(target, placement, None if placement == "parts" else embedding, count, adapts)


def _may_be_resolved(artifact: Artifact, target: Target) -> bool:
    """Whether the model is small, or else what a chip is built for: sparse, and with couplers of like sizes."""
    model = Ising.from_bqm(artifact.bqm)
    qubits, sizes = Problem(model.graph(), target.couplers, target.lattice).fewest_qubits(), np.abs(model.j)
    is_coarse = sizes.max(initial=0) <= _COARSE * np.median(sizes) if len(sizes) else True
    has_penalties = artifact.lowering is not None and len(artifact.lowering.weights) > 0
    is_small = len(sizes) <= _TINY or (
        qubits <= min(_MOST_RESOLVED_QUBITS, len(target.qubits) / 4) and len(model.h) <= _MOST_RESOLVED_BITS
    )
    return is_small or (is_coarse and not has_penalties and qubits <= 2 * len(model.h))
