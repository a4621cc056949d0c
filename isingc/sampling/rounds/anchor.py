"""A pull toward part of the best read so far, as in the proximal method of multipliers (Rockafellar, 1976).

The sampler still returns every bit. The pull only shrinks the part of the problem that it has to get right at once.
"""

import numpy as np

from isingc.ir.numbers import Array

_PULL = 6.0  # in weights: a held bit stays put while the constraints freeze, unless one of them needs it
_MEMORY = 0.8  # of the mean of the free reads; about five rounds
_FIRST_SHARE, _SHARE_STEP, _SHARE_RANGE = 0.6, 0.05, (0.1, 0.9)
_STUCK = 0.2  # with this share of reads no different from the best, too much is held
_FIRST_BOOST, _MOST_BOOST, _BOOST_STEP = 1.5, 10.0, 0.4
_UNDERCUTTING = 0.3  # the share of reads that the boost lets undercut the best


class Anchor:
    """Holds a random share of the bits. A smaller problem can afford heavier weights, so `boost` multiplies them."""

    def __init__(self, is_held: Array, rng: np.random.Generator) -> None:
        self.boost = _FIRST_BOOST
        self._is_held, self._rng, self._share = is_held, rng, _FIRST_SHARE
        self._usual: Array | None = None

    def note_free_reads(self, bits: Array) -> None:
        mean = bits.mean(axis=1)
        self._usual = mean if self._usual is None else _MEMORY * self._usual + (1 - _MEMORY) * mean

    def draw_pull(self, best: Array, weight: float) -> Array:
        """Linear biases. A bit is pulled by as much as it is unusual: in a one-hot row, just the bit that is set."""
        is_drawn = self._is_held & (self._rng.random(len(best)) < self._share)
        usual = 0.5 if self._usual is None else self._usual
        return np.asarray(_PULL * weight * self.boost * (usual - best) * is_drawn)

    def adapt(self, stuck: float, undercutting: float) -> None:
        """From the shares of reads that only matched the best, and that undercut it by breaking something."""
        change = -_SHARE_STEP if stuck >= _STUCK else _SHARE_STEP * (1 - undercutting)
        self._share = float(np.clip(self._share + change, *_SHARE_RANGE))
        self.boost = float(np.clip(self.boost * np.exp(_BOOST_STEP * (undercutting - _UNDERCUTTING)), 1, _MOST_BOOST))
