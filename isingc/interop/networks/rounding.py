"""Rounding to whole numbers, in each of the ways that ONNX and QONNX know."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from isingc.interop.networks.affine import Affine, Tensor, tidy
from isingc.interop.networks.operators import Step, only, operator
from isingc.interop.networks.precision import Neurons, Precision, elementwise, rank_neurons
from isingc.ir.numbers import Array
from isingc.ir.op import bounds
from isingc.limits import MAX_LEVELS
from isingc.model.builtins import clip, const, sign
from isingc.model.expr import Expr

# By QONNX's names: where each whole number k begins, and whether that point itself still belongs to k - 1.
_MODES: dict[str, Callable[[Array], tuple[Array, Any]]] = {
    "HALF_EVEN": lambda k: (k - 0.5, k % 2 == 1),
    "HALF_UP": lambda k: (k - 0.5, k <= 0),
    "HALF_DOWN": lambda k: (k - 0.5, k > 0),
    "FLOOR": lambda k: (k, False),
    "CEIL": lambda k: (k - 1, True),
    "UP": lambda k: (k - (k > 0), k > 0),
    "DOWN": lambda k: (k - (k <= 0), k <= 0),
}
_SYNONYMS = {"ROUND": "HALF_EVEN", "ROUND_TO_ZERO": "DOWN"}


def quantise(
    step: Step,
    x: Tensor,
    scale: Array | float = 1.0,
    shift: Array | float = 0.0,
    lo: Array | float = -np.inf,
    hi: Array | float = np.inf,
    mode: str = "HALF_EVEN",
) -> Tensor:
    """`clip(round(x / scale + shift), lo, hi)`, for whole limits."""
    mode = _SYNONYMS.get(mode.upper(), mode.upper())
    only(mode in _MODES, f"the rounding mode {mode}")
    only(bool(np.all((np.asarray(scale) > 0) & np.isfinite(scale))), "a scale that is not a number above 0")
    if not isinstance(x, Affine):
        # A stored weight is divided in float32, as a runtime does it, so that one near a tie rounds the same way.
        is_scaled = np.any(scale != 1)
        ratio = (x.astype(np.float32) / np.asarray(scale, np.float32) if is_scaled else x) + shift
        return np.asarray(np.clip(_round_numbers(ratio, mode), lo, hi))
    sums, scales, offsets, *limits = step.precision.neurons(x + np.zeros(np.shape(scale * shift)))
    least, most = (np.clip(_round_numbers(tidy(limit / scale + shift), mode), lo, hi) for limit in limits)
    return _round_neurons(step.precision, Neurons(sums, scales / scale, offsets / scale + shift, least, most), mode)


def clip_quantiser(precision: Precision, x: Affine, lo: float, hi: float) -> Affine | None:
    """If the tensor comes from a quantiser and the limits are among its levels, a quantiser with fewer levels.

    That is how files spell widths of under 8 bits.
    """
    found = elementwise(x)
    if found is None or found.source not in precision.quantisers:
        return None
    limits = [tidy((limit - x.offset) / found.gains) for limit in (lo, hi)]
    if any((limit != np.rint(limit)).any() for limit in limits):
        return None
    neurons, mode = precision.quantisers[found.source]
    scales, offsets, least, most = (part.ravel()[found.places] for part in neurons[1:])
    sums = neurons.sums.flatten()[found.places]
    narrowed = Neurons(sums, scales, offsets, np.clip(least, *limits), np.clip(most, *limits))
    return _round_neurons(precision, narrowed, mode) * found.gains + x.offset


def _round_numbers(values: Array, mode: str) -> Array:
    below = np.floor(values)
    cut, strict = _MODES[mode](below + 1)
    return np.asarray(below + np.where(strict, values > cut, values >= cut))


def _round_neurons(precision: Precision, neurons: Neurons, mode: str) -> Affine:
    sums, scales, offsets, lo, hi = neurons
    limits = bounds(sums.op).floats()
    # One more level at each end covers the error of this estimate.
    first = np.clip(np.floor(limits[..., 0] * scales + offsets) - 1, lo, hi).min(initial=np.inf)
    last = np.clip(np.ceil(limits[..., -1] * scales + offsets) + 1, lo, hi).max(initial=-np.inf)
    if not first < last:
        levels = const(np.full(sums.shape, first))  # every element is saturated, at the same level
    elif last - first <= (MAX_LEVELS if np.isinf(hi - lo).any() or sums.op.is_curved else 2**16):
        levels = rank_neurons(neurons, *_MODES[mode](np.arange(first + 1, last + 1))) + int(first)
    else:
        limited = [None if np.isinf(limit).any() else np.array(limit) for limit in (lo, hi)]
        levels = clip(_round_expression(sums * tidy(scales) + tidy(offsets), mode), *limited)
    precision.quantisers[levels.op] = neurons, mode
    return Affine.of(levels)


def _round_expression(x: Expr, mode: str) -> Expr:
    """For more levels than can be listed."""
    half = Fraction(1, 2)
    if mode == "HALF_EVEN":
        return (x + half) // 2 - (half - x) // 2
    if mode in ("FLOOR", "CEIL"):
        return x // 1 if mode == "FLOOR" else -(-x // 1)
    outwards = {"HALF_UP": (abs(x) + half) // 1, "HALF_DOWN": -((half - abs(x)) // 1), "UP": -(-abs(x) // 1)}
    return sign(x) * outwards.get(mode, abs(x) // 1)


def _round(step: Step, x: Tensor, *, mode: str) -> Tensor:
    return quantise(step, x, mode=mode)


operator("Round")(functools.partial(_round, mode="HALF_EVEN"))
operator("Floor")(functools.partial(_round, mode="FLOOR"))
operator("Ceil")(functools.partial(_round, mode="CEIL"))
