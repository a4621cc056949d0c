"""Weights as a scale times small integers. Each row of an array is one group, and zeros pad it."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from isingc.interop.networks.affine import FOLDING_ERROR, tidy
from isingc.ir.numbers import Array

_LARGEST_INTEGER = 2**16
_CLIPPED_AT = np.linspace(1, 0.3, 15)  # shares of the largest weight
_SCALE_BITS = 3  # a layer's largest scale is 8 to 16 of its unit, which keeps each scale within about 6% of its best


def factored(weights: Array) -> tuple[Array, Array]:
    """Each row's scale, and the weights over it. Nothing is rounded: a row with no common factor keeps scale 1."""
    largest = np.abs(weights).max(1, initial=0)
    scales = np.where(largest > 0, largest / np.rint(largest / _common_factors(weights)), 1)
    ratios = weights / scales[:, None]
    whole = np.rint(ratios)
    fits: Any = ((np.abs(ratios - whole) <= FOLDING_ERROR * np.abs(whole)) & (np.abs(whole) <= _LARGEST_INTEGER)).all(1)
    return np.where(fits, scales, 1), np.where(fits[:, None], whole, tidy(weights))


def _common_factors(weights: Array) -> Array:
    """Euclid's algorithm on each row, for which a remainder far below any allowed factor is zero."""
    left: Array = np.abs(weights)
    factors, rows = np.ones(len(weights)), np.arange(len(weights))
    noise = left.max(1, initial=0, keepdims=True) / (4 * _LARGEST_INTEGER)
    while len(going := np.flatnonzero(left.max(1, initial=0) > noise[rows, 0])):
        rows = rows[going]
        left = np.where(left[going] > noise[rows], left[going], 0)
        factors[rows] = least = _smallest(left)
        left = np.abs(left - np.rint(left / least[:, None]) * least[:, None])
        is_done = left.max(1) <= noise[rows, 0]
        left[np.arange(len(rows)), left.argmin(1)] = np.where(is_done, 0, least)  # where the least had been
    return factors


def rounded(weights: Array, scales: Array | float, bits: int) -> Array:
    """Integers in a range that is the same on both sides of zero. One bit keeps only the sign."""
    if bits == 1:
        return np.asarray(np.sign(weights))
    return np.asarray(np.clip(np.rint(weights / scales), 1 - 2 ** (bits - 1), 2 ** (bits - 1) - 1))


def best_scales(weights: Array, bits: int) -> Array:
    """For each row, the scale with the least squared error among a few. Clipping its largest weights often pays."""
    smallest, sizes = _smallest(weights), np.abs(weights)
    if bits == 1:
        return np.asarray(np.maximum(sizes.sum(1) / np.maximum((sizes > 0).sum(1), 1), smallest))
    finest = np.maximum(sizes.max(1), smallest) / (2 ** (bits - 1) - 1)
    # The first candidate keeps weights that are small integers already, and wins a tie.
    return _least_error(weights, [factored(weights)[0], *(share * finest for share in _CLIPPED_AT)], bits)


def _least_error(weights: Array, scales: list[Array], bits: int) -> Array:
    candidates = np.array(scales)
    errors = [((rounded(weights, each, bits) * each - weights) ** 2).sum(1) for each in candidates[..., None]]
    noise = 1e-20 * (weights**2).sum(1)
    return np.asarray(candidates[np.maximum(errors, noise).argmin(0), np.arange(len(weights))])


def best_step(weights: Array, bits: int) -> Fraction:
    """One scale for all the weights. Its short denominator keeps the coefficients of later sums small."""
    scale = float(best_scales(weights.reshape(1, -1), bits)[0])
    return Fraction(scale).limit_denominator(max(16, math.ceil(1 / scale)))


def best_multiples(weights: Array, bits: int) -> tuple[Array, Fraction]:
    """For each row a scale that is a small multiple of one unit, so that rows can be compared in few digits."""
    scales = best_scales(weights, bits)
    largest = scales.max(initial=0, where=weights.any(1)) or 1.0
    unit = 2.0 ** (math.floor(math.log2(largest)) - _SCALE_BITS)
    near = [np.clip(nearest(scales / unit), 1, 2 ** (_SCALE_BITS + 1)) * unit for nearest in (np.floor, np.ceil)]
    return _least_error(weights, near, bits), Fraction(unit)


def _smallest(weights: Array) -> Array:
    """Of each row's magnitudes above zero; 1 if there is none."""
    smallest = np.abs(weights).min(1, initial=np.inf, where=weights != 0)
    return np.where(np.isfinite(smallest), smallest, 1.0)
