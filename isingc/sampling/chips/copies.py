"""Rounds on copies of the whole model. The copies try different weights and chain strengths side by side."""

import math

import numpy as np

from isingc.artifact import Artifact
from isingc.hardware import Embedding, Target
from isingc.hardware.ising import Ising
from isingc.hardware.packing import place_copies
from isingc.hardware.saved import owners_from
from isingc.hardware.tiles import Tiles
from isingc.ir.numbers import Array
from isingc.sampling.chips.machine import Chip, Load
from isingc.sampling.chips.record import Record
from isingc.sampling.rounds import Tuner, judge_reads
from isingc.sampling.runs import Share

_PACKING_EFFORT = 0.2  # a few shapes give most of the copies, in a few tenths of a second
_FIRST_WEIGHT = 0.3  # of the objective's largest bias. A chip has a quarter of the usual rounds in which to raise it
_WEIGHT_FACTORS = (1.0, 0.6, 1.7)
_FIRST_STRENGTH, _STRENGTH_RANGE = 1.0, (0.4, 3.0)  # below it most chains break; above it they are at the proved bound
_STRENGTH_STEP = 1.3
_TOLERATED_BREAKS = (0.02, 0.1)  # of the chains. With fewer they are stiffer than they need be


class Copies:
    """The embedding is reused as it is: a round changes nothing but biases."""

    def __init__(
        self,
        artifact: Artifact,
        embedding: Embedding,
        target: Target,
        most: int,
        tuner: Tuner | None,
        rng: np.random.Generator,
    ) -> None:
        """Without a `tuner`, the weights stay as they were compiled."""
        self._artifact, self._tuner, self._rng = artifact, tuner, rng
        self._compiled = Ising.from_bqm(artifact.bqm)
        graph = self._compiled.graph()
        first = owners_from(embedding.chains, artifact.labels, target)
        copies = place_copies(graph, target, first, most, _PACKING_EFFORT, int(rng.integers(2**63)))
        self.tiles = Tiles(target, copies, [graph] * len(copies))
        self.strength = _FIRST_STRENGTH

    @staticmethod
    def make_tuner(artifact: Artifact, rounds: int, rng: np.random.Generator, record: Record) -> Tuner:
        return Tuner(artifact, rounds, rng, _FIRST_WEIGHT, record)

    def run_round(self, chip: Chip, share: Share, record: Record) -> None:
        """The first round samples the compiled weights, whose reads give the later ones a mark to beat."""
        count, tuner = len(self.tiles), self._tuner if record.rounds else None
        models = [self._compiled] if tuner is None else self._vary_weights(tuner)
        trials = self._rng.permutation(count)
        chosen = [models[trial // 3 % len(models)] for trial in trials]
        steps = trials % 3 - 1 if count >= 3 else np.zeros(count, np.int64)
        h, j = (np.concatenate(each) for each in zip(*((model.h, model.j) for model in chosen), strict=True))
        finest = tuner.finest if tuner else min(self._artifact.scales.step, self._artifact.scales.lightest or math.inf)
        found = chip.anneal(self.tiles, Load(h, j, self.strength * _STRENGTH_STEP**steps, finest), share)
        if not len(found):
            return
        bits = np.ascontiguousarray(found.reshape(-1, len(self._compiled.h)).T, np.uint8)
        self._adapt_strength(models[0], bits, steps, float(chip.breaks[-1].mean()))
        if tuner:
            tuner.observe(bits)
        else:
            record.add(bits, judge_reads(self._artifact, bits), "proved", 1.0)

    def _vary_weights(self, tuner: Tuner) -> list[Ising]:
        """The round's model, and then the same with lighter and with heavier weights."""
        others = (tuner.assemble(tuner.weights(factor), *tuner.multiplier_terms()) for factor in _WEIGHT_FACTORS[1:])
        return [self._on_chains(model) for model in (tuner.model(), *others)]

    def _on_chains(self, model: Ising) -> Ising:
        """Without the few couplers that cancel under the compiled weights, for which the chains may not touch."""
        size, compiled = len(model.h), self._compiled
        keys, wanted = model.first * size + model.second, compiled.first * size + compiled.second
        lost = np.where(np.isin(keys, wanted), 0, model.j)
        j = np.where(np.isin(wanted, keys), np.append(model.j, 0)[np.searchsorted(keys, wanted)], 0)
        return compiled._replace(h=model.h - model.sum_at_spins(lost), j=j)

    def _adapt_strength(self, model: Ising, bits: Array, steps: Array, breaks: float) -> None:
        """Toward the copies whose reads were lowest. Too few copies to compare go by their broken chains."""
        if steps.any():
            spins = 2 * bits.astype(np.float32) - 1
            energies = model.h @ spins + (spins * (model.upper() @ spins)).sum(axis=0)
            means = np.bincount(steps + 1, energies.reshape(-1, len(steps)).mean(axis=0)) / np.bincount(steps + 1)
            step = (int(means.argmin()) - 1) / 2
        else:
            step = (breaks > _TOLERATED_BREAKS[1]) - (breaks < _TOLERATED_BREAKS[0])
        self.strength = float(np.clip(self.strength * _STRENGTH_STEP**step, *_STRENGTH_RANGE))
