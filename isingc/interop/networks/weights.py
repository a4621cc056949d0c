"""Weights as a scale times small integers. Each row of an array is one group, and zeros pad it."""

import math
from fractions import Fraction

import numpy as np

from isingc.interop.networks.affine import tidy
from isingc.ir.numbers import Array

_SMALLEST_INTEGERS = range(1, 17)  # what a row's smallest weight may be, in units of its scale
_LARGEST_INTEGER = 2**16
_CLIPPED_AT = np.linspace(1, 0.3, 15)  # shares of the largest weight


def factored(weights: Array) -> tuple[Array, Array]:
    """Each row's scale, and the weights over it. Nothing is rounded: a row with no common factor keeps scale 1."""
    scales, result, left = np.ones(len(weights)), tidy(weights), np.arange(len(weights))
    smallest = _smallest(weights)
    for units in _SMALLEST_INTEGERS:
        ratios = weights[left] * (units / smallest[left, None])
        whole = np.rint(ratios)
        fits = ((np.abs(ratios - whole) <= 1e-13 * np.abs(whole)) & (np.abs(whole) <= _LARGEST_INTEGER)).all(1)
        scales[left[fits]], result[left[fits]], left = smallest[left[fits]] / units, whole[fits], left[~fits]
    return scales, result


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
    candidates = np.array([factored(weights)[0], *(share * finest for share in _CLIPPED_AT)])
    errors = [((rounded(weights, each, bits) * each - weights) ** 2).sum(1) for each in candidates[..., None]]
    noise = 1e-20 * (weights**2).sum(1)
    return np.asarray(candidates[np.maximum(errors, noise).argmin(0), np.arange(len(weights))])


def best_step(weights: Array, bits: int) -> Fraction:
    """One scale for all the weights. Its short denominator keeps the coefficients of later sums small."""
    scale = float(best_scales(weights.reshape(1, -1), bits)[0])
    return Fraction(scale).limit_denominator(max(16, math.ceil(1 / scale)))


def _smallest(weights: Array) -> Array:
    """Of each row's magnitudes above zero; 1 if there is none."""
    smallest = np.abs(weights).min(1, initial=np.inf, where=weights != 0)
    return np.where(np.isfinite(smallest), smallest, 1.0)
