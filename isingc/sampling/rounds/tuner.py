"""Each round's model, and what is learnt from its reads."""

import math

import numpy as np

from isingc.artifact import Artifact
from isingc.hardware.ising import Ising
from isingc.ir.numbers import Array
from isingc.sampling.rounds.anchor import Anchor
from isingc.sampling.rounds.history import History, judge_reads
from isingc.sampling.rounds.lagrangian import Lagrangian
from isingc.sampling.rounds.multipliers import Multipliers

# The constants were chosen on the families of benchmarks/rounds.py. The reasons say which way they may not move.
_FIRST_WEIGHT = 0.03  # of the objective's largest bias. Weak weights teach the multipliers most, so start low
_WEIGHT_STEP = 0.25  # of the logarithm, in a run of 100 rounds: a factor of ten takes nine of them
_USUAL_ROUNDS = 100
_UNDERCUTTING = (
    0.6  # the share of reads. Fewer leaves an attack too stiff, and more leaves a tour with no feasible read
)
_MOST_OF_PROVED = (
    2.0  # past its proved weight, an item is broken only because the sampler fails, and more would not help
)
_PROGRESS = 0.9  # while the broken items fall by this factor a round, the multipliers are doing the work
_ITEM_STEP, _ITEM_MEMORY = 0.2, 0.95  # an item that every read breaks ends up e**4 times heavier than the rest
_MULTIPLIER_STEP = 0.7  # in weights; the method of multipliers has 2, for an exact minimiser
_HARMLESS = 0.3  # of a miss that breaks nothing, so that reads centre on the feasible side of an inequality
_SPELLING_STEP = 0.015  # of the spread of the costs; slow enough for the other multipliers to keep up
_PENALTY_SHARE = 0.5  # of its penalty, in a read's value. All of it hides a tour's gaps; none overweights a knapsack
_RESOLUTION = 1 / 20  # of the weight. Samplers cool until their least bias freezes, so smaller ones waste sweeps


class Tuner:
    """Call `model` and then `observe`, once for each round.

    A read *undercuts* if it is infeasible, and yet its value is below that of the best feasible read. Then the weights
    are too weak to tell the two apart. If no read does, the sampler is losing to weights that are too strong. So the
    common weight is steered to where over half of the reads undercut, and each item's by how often it is broken.

    Attributes:
        weight: The common weight, in units of the BQM's energy.
        history: Of the rounds that were judged or observed.
    """

    def __init__(
        self,
        artifact: Artifact,
        rounds: int,
        rng: np.random.Generator,
        first_weight: float = _FIRST_WEIGHT,
        history: History | None = None,
    ) -> None:
        self.lagrangian = lagrangian = Lagrangian.of(artifact)
        largest = float(lagrangian.objective.sizes.max(initial=0))
        self.has_objective = largest > 0
        self.weight = first_weight * largest or artifact.scales.lightest
        self.history = history or History(artifact)
        self._pace = math.sqrt(max(_USUAL_ROUNDS / rounds, 1))
        self._emphasis = np.zeros(lagrangian.items)  # the logarithm of each item's own factor
        self._least_coupler = float(np.abs(lagrangian.objective.upper.data).min(initial=math.inf))
        self._broken: float | None = None  # a running mean of the items that a read breaks
        self._is_anchored, self._weights = False, lagrangian.proved
        self._multipliers = Multipliers(lagrangian.equations)
        # With each element's costs centred, half of its values look attractive. The first reads then set too many
        # bits, and break equations all over the model. From the other side they would set none, and teach nothing.
        matrix, costs = lagrangian.spellings.matrix, lagrangian.objective.linear
        self._spellings = Multipliers(lagrangian.spellings, -(matrix @ costs) / (matrix * matrix).sum(axis=1))
        self._spread = float((costs + self._spellings.terms()[0])[matrix.indices].std()) if matrix.nnz else 0.0
        is_read = np.zeros(lagrangian.size, bool)
        is_read[artifact.readout.level_forms.cols] = is_read[artifact.readout.indicators.cols] = True
        self._anchor = Anchor(is_read, rng)

    @property
    def finest(self) -> float:
        """The least difference in energy that a sampler should resolve."""
        return min(self._exact_step(self._weights), self._typical_weight(self._weights) / 2)

    def weights(self, factor: float = 1) -> Array:
        """For each row of the Lagrangian, with the common weight times `factor`."""
        lagrangian = self.lagrangian
        weights = factor * self.weight * np.exp(self._emphasis[lagrangian.owners]) / lagrangian.stiffness
        return np.minimum(weights, _MOST_OF_PROVED * lagrangian.proved) if self.has_objective else weights

    def multiplier_terms(self) -> tuple[Array, float]:
        """What the multipliers add to the linear biases of the bits, and to the offset."""
        (linear, offset), (more_linear, more_offset) = self._multipliers.terms(), self._spellings.terms()
        return linear + more_linear, offset + more_offset

    def model(self, anchored: bool = False) -> Ising:
        """This round's model, on the Lagrangian's pattern. It is anchored only if there is a read to pull toward."""
        linear, offset = self.multiplier_terms()
        self._is_anchored, factor = False, 1.0
        if anchored and self.history.best is not None and self.has_objective:
            self._is_anchored, factor = True, self._anchor.boost
            linear = linear + self._anchor.draw_pull(self.history.best, self.weight)
        self._weights = self.weights(factor)
        return self.assemble(self._weights, linear, offset)

    def assemble(self, weights: Array, linear: Array, offset: float) -> Ising:
        """As `Lagrangian.assemble`, without the biases that are too small to matter."""
        spins = self.lagrangian.assemble(weights, linear, offset)
        exact = min(self._exact_step(weights), self._least_coupler)
        least = _RESOLUTION * min(self._typical_weight(weights), 4 * exact)
        dropped = np.where(np.abs(spins.j) < least, spins.j, 0)
        h = spins.h - spins.sum_at_spins(dropped)  # as if dropped from the bits, most of which tend to be 0
        return spins._replace(h=np.where(np.abs(h) < least, 0, h), j=spins.j - dropped)

    def judge(self, bits: Array, kind: str, weights: Array) -> Array:
        """The program's energy for each column of `bits`, infinite where infeasible. Enters them in the history."""
        energies = judge_reads(self.lagrangian.artifact, bits)
        self.history.add(bits, energies, kind, float(np.median(weights / self.lagrangian.proved)))
        return energies

    def observe(self, bits: Array) -> Array:
        """Learns from reads of the last `model`, one in each column. Returns what `judge` does."""
        lagrangian, before = self.lagrangian, self.history.lowest
        energies = self.judge(bits, "anchored" if self._is_anchored else "free", self._weights)
        wrong, bits = lagrangian.find_wrong(bits), bits.astype(np.float64)
        residuals, misspellings = self._multipliers.residuals(bits), self._spellings.residuals(bits)
        values = (
            lagrangian.objective_at(bits)
            + self._multipliers.values @ residuals
            + self._spellings.values @ misspellings
            + _PENALTY_SHARE * self._weights @ lagrangian.rows_at(bits)
        ) / float(lagrangian.artifact.internals.scale)
        # A feasible read undercuts too, if it owes its value to broken gates and the program scores it worse.
        is_false = np.isinf(energies) | (wrong.any(axis=0) & (energies > self.history.lowest))
        undercutting = float((is_false & (values < self.history.lowest)).mean())
        if self._is_anchored:
            self._anchor.adapt(float((energies == before).mean()), undercutting)
            return energies
        self._anchor.note_free_reads(bits)
        self._move_multipliers(residuals, misspellings, wrong)
        self._move_weights(wrong.mean(axis=1), undercutting)
        return energies

    def _move_multipliers(self, residuals: Array, misspellings: Array, wrong: Array) -> None:
        lagrangian, rows = self.lagrangian, self.lagrangian.squares
        misses = (residuals * np.where(wrong[lagrangian.owners[rows]], 1, _HARMLESS)).mean(axis=1)
        self._multipliers.move(_MULTIPLIER_STEP * self._weights[rows] * lagrangian.curvatures[rows] * misses)
        # The bits that are set grow exponentially as their costs fall, so the step goes by the logarithm.
        excess = misspellings.mean(axis=1)
        self._spellings.move(_SPELLING_STEP * self._pace * self._spread * np.sign(excess) * np.log1p(np.abs(excess)))

    def _move_weights(self, broken: Array, undercutting: float) -> None:
        self._emphasis = _ITEM_MEMORY * (self._emphasis + _ITEM_STEP * self._pace * (broken - broken.mean()))
        count, before = float(broken.sum()), self._broken
        self._broken = count if before is None else (before + count) / 2
        change = undercutting / _UNDERCUTTING - 1
        is_capped = (self._weights >= _MOST_OF_PROVED * self.lagrangian.proved).all()
        if self.has_objective and not (
            change > 0 and (is_capped or (before is not None and count < _PROGRESS * before))
        ):
            self.weight *= math.exp(_WEIGHT_STEP * self._pace * change)

    def _typical_weight(self, weights: Array) -> float:
        return min(self.weight, float(np.median(weights * self.lagrangian.stiffness)))

    def _exact_step(self, weights: Array) -> float:
        """The least change in the objective, or in a row whose every miss counts."""
        return float(weights[self.lagrangian.is_tight].min(initial=self.lagrangian.artifact.scales.step))
