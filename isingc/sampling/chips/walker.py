"""One state of the whole model, with weights and multipliers of its own, that parts are cut from and merged into."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from isingc.circuit.affine import runs
from isingc.ir.numbers import Array
from isingc.sampling.chips.kernels import Sparse, State, grow_part, merge_reads, price_flips
from isingc.sampling.chips.relaxation import Relaxation

# The constants were chosen on the families of benchmarks/chips.py. Sums are in units of a typical coefficient.
_WEIGHT_STEP = 0.15  # of the logarithm: up while a constraint is broken, and down while none is
_WEIGHT_RANGE = (1e-3, 1e3)  # outside it, either the objective or the constraints are lost in the chip's heat
_ROW_STEP, _PRODUCT_STEP, _MEMORY = 0.2, 0.4, 0.95  # of each item's own factor. A product has no multiplier to help it
_LARGEST_MISS = 2.0  # that moves a multiplier; the first states miss by far more than the multipliers should learn
_JITTER = 0.5  # on the costs that choose a part, in weights, so that parts differ
_REUSE_COST = 3.0  # in weights, of starting a part from a bit that is in another, so that parts spread out
_SWITCH = 3.0  # a coefficient this large, that also spans its row's range, is a gate's output
_PATIENCE = 2  # rounds without any gain, after which a part of the state is drawn afresh


class Part(NamedTuple):
    """Some bits, and the cost of flipping them with all the others held: `linear @ z + z @ couplers @ z / 2`."""

    bits: Array
    linear: Array
    couplers: Array
    is_coupled: Array


class Walker:
    """Each round, call `begin`, then `cut` for each tile, `merge` and `learn` in turns, and `finish`."""

    def __init__(self, relaxation: Relaxation, weight: float, rng: np.random.Generator) -> None:
        self.relaxation, self.weight, self._rng = relaxation, weight, rng
        self.bits = relaxation.draw_state(rng)
        self._multipliers = np.zeros(len(relaxation.lo))
        self._row_emphasis, self._product_emphasis = np.zeros(len(relaxation.lo)), np.zeros(relaxation.products.items)
        self._matrices = Sparse.of(relaxation.rows), Sparse.of(relaxation.columns)
        self._idle = 0

    def begin(self) -> None:
        model = self.relaxation
        linear, couplers = model.linear, model.couplers
        if model.products.items:
            more_linear, more_couplers = model.products.multiply_out(self.weight * np.exp(self._product_emphasis))
            linear, couplers = linear + more_linear, csr_array(couplers + more_couplers)
        weights, self.start = self.weight * np.exp(self._row_emphasis), self.bits.copy()
        sums = model.rows @ self.bits + self._multipliers / (2 * weights)
        fields = linear + couplers @ self.bits
        self._state = State(self.bits, fields, sums, weights, model.lo, model.hi, Sparse.of(couplers), *self._matrices)
        self._costs, self._uses = np.zeros(len(self.bits)), np.zeros(len(self.bits))
        price_flips(self._state, self._costs)
        self._jitter = _JITTER * (self.weight if model.proved else float(np.abs(self._costs).mean()))
        # The distance from a range is not quadratic, so the chip gets the parabola that fits it best over a normal
        # spread of one coefficient around the sum. For an equation, that is exact.
        above, below = sums - model.hi, model.lo - sums
        self._curvatures = weights * (ndtr(above) + ndtr(below))
        self._slopes = 2 * weights * (_mean_excess(above) - _mean_excess(below))
        self._is_in_play, self._misses = np.zeros(len(sums), bool), list[Array]()
        self._idle += 1

    def cut(self, size: int) -> Part:
        """A connected part whose bits are cheap to flip together."""
        count, state = len(self.bits), self._state
        costs = self._costs + self._jitter * self._rng.standard_normal(count)
        bits = np.zeros(min(size, count), np.int64)
        bits[0] = np.argmin(
            costs + self._jitter * (_REUSE_COST / _JITTER * self._uses + self._rng.standard_normal(count))
        )
        grow_part(state, costs, self._curvatures, bits, np.zeros((4, count)))
        self._uses[bits] += 1
        self._last_part, signs = bits, 1.0 - 2.0 * self.bits[bits]
        rows, effects = _gather(state.columns, bits)
        self._is_in_play[rows] = True
        effects, curvatures, slopes = self._shrink_switches(rows, effects * signs[:, None])
        neighbours, direct = _gather(state.couplers, bits, also=bits)
        direct = direct[:, np.searchsorted(neighbours, bits)] * np.outer(signs, signs)
        shared = (effects * curvatures) @ effects.T
        linear = signs * state.fields[bits] + effects @ slopes + shared.diagonal()
        touches = (effects != 0).astype(np.float32)
        return Part(
            bits, linear, 2 * (shared - np.diag(shared.diagonal())) + direct, (touches @ touches.T > 0) | (direct != 0)
        )

    def _shrink_switches(self, rows: Array, effects: Array) -> tuple[Array, Array, Array]:
        """The output of a gate such as `sign` throws its row's sum past the other end of the range.

        One parabola cannot follow both ends. So such a flip counts only by what it changes in the row's miss.
        """
        state = self._state
        sums, lo, hi, weights = state.sums[rows], state.lo[rows], state.hi[rows], state.weights[rows]
        is_switch = (np.abs(effects) > np.maximum(_SWITCH, 0.9 * (hi - lo))) & (hi > lo)
        miss, after, has_switch = sums - np.clip(sums, lo, hi), sums + effects, is_switch.any(axis=0)
        return (
            np.where(is_switch, after - np.clip(after, lo, hi) - miss, effects),
            np.where(has_switch, weights, self._curvatures[rows]),
            np.where(has_switch, 2 * weights * miss, self._slopes[rows]),
        )

    def merge(self, part: Part, reads: Array) -> bool:
        """Takes from the reads whatever lowers the exact augmented energy, and says whether anything did."""
        scratch = np.zeros(len(part.bits), np.int64), np.zeros(len(part.bits), bool)
        has_fallen = merge_reads(self._state, part.bits, np.ascontiguousarray(reads), part.is_coupled, *scratch)
        self._idle *= not has_fallen
        return has_fallen

    def learn(self) -> None:
        """Half a step of the method of multipliers: the state is only near its minimum.

        A row that no part touched had no chance to answer its multiplier, which would only overshoot.
        """
        model, state, is_in_play = self.relaxation, self._state, self._is_in_play
        sums, shifts = model.rows @ self.bits, self._multipliers / (2 * state.weights)
        misses = state.sums - np.clip(state.sums, model.lo, model.hi) - shifts
        self._multipliers += is_in_play * state.weights * np.clip(misses, -_LARGEST_MISS, _LARGEST_MISS)
        state.sums[:] = sums + self._multipliers / (2 * state.weights)
        self._misses.append(np.abs(sums - np.clip(sums, model.lo, model.hi)) > 1e-9)

    def finish(self) -> None:
        """Moves the weights, so that the walker keeps crossing the border of the feasible states."""
        misses, is_broken = np.array(self._misses), self.relaxation.products.find_broken(self.bits)
        self._row_emphasis = _MEMORY * self._row_emphasis + _ROW_STEP * misses.mean(axis=0)
        self._product_emphasis = _MEMORY * self._product_emphasis + _PRODUCT_STEP * is_broken
        infeasible = max(float(misses.any(axis=1).mean()), float(is_broken.any()))
        self.weight = float(np.clip(self.weight * math.exp(_WEIGHT_STEP * (2 * infeasible - 1)), *_WEIGHT_RANGE))
        if self._idle >= _PATIENCE and not infeasible:
            self.bits[self._last_part] = self.relaxation.draw_state(self._rng)[self._last_part]
            self._idle = 0


def _mean_excess(means: Array) -> Array:
    """The mean of max(x, 0), for a normal x with these means and a deviation of 1."""
    return np.asarray(means * ndtr(means) + np.exp(-(means**2) / 2) / math.sqrt(2 * math.pi))


def _gather(matrix: Sparse, rows: Array, also: Array | None = None) -> tuple[Array, Array]:
    """The columns that these rows use, with `also`, and the rows as a dense matrix on those columns."""
    lengths = matrix.starts[rows + 1] - matrix.starts[rows]
    entries = runs(matrix.starts[rows], lengths)
    places = matrix.places[entries]
    columns = np.unique(places if also is None else np.append(places, also))
    dense = np.zeros((len(rows), len(columns)))
    dense[np.repeat(np.arange(len(rows)), lengths), np.searchsorted(columns, places)] = matrix.values[entries]
    return columns, dense
