"""The fractions that a solver's floats stand for: 0.1 is a tenth, and 0.666666666667 is two thirds."""

from fractions import Fraction

import numpy as np

from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers

MAX_DENOMINATOR = 10**12  # of a row; with more, its numbers are measurements and not fractions

_MAX_PLACES = 9  # of a decimal that is taken as it is written
_LONG = 2e-9  # a number whose last digit counts for less than this share of it may have been cut off by its writer
_NOISE = 4  # in units of the last bit: what a few steps of arithmetic leave behind, as in 0.30000000000000004
_CHANCE = 1e-4  # a window of width w holds some fraction with a denominator up to q about w * q**2 of the time


def find_ratios(values: Array) -> tuple[Array, Array]:
    """Numerators, as whole floats, and denominators. The denominator is 0 where no simple fraction fits."""
    if (values == np.rint(values)).all():
        return values, np.ones(values.shape, np.int64)
    if np.abs(values).max() < 1e9:
        for den in 100, 10_000:  # the usual case, for speed: with so few places, no number can be a fraction cut short
            if ((tops := np.rint(values * den)) / den == values).all():
                return tops, np.full(values.shape, den)
    distinct, which = np.unique(values, return_inverse=True)
    sizes, places = np.abs(distinct), _count_places(distinct)
    is_short = (places == 0) | ((places <= _MAX_PLACES) & (np.minimum(sizes, 1e15) * 10.0**places < 1e15))
    bottoms = np.where(is_short, 10 ** np.minimum(places, _MAX_PLACES), 0)
    windows = np.maximum(0.5 * 10.0**-places, _NOISE * np.spacing(np.minimum(sizes, FLOAT64_EXACT)))
    long = np.flatnonzero((places > 0) & (windows <= _LONG * sizes))
    simple = _find_denominators(sizes[long], windows[long])
    bottoms[long] = np.where(simple > 0, simple, bottoms[long])
    return np.rint(distinct * bottoms)[which].reshape(values.shape), bottoms[which].reshape(values.shape)


def _count_places(values: Array) -> Array:
    """After the point, in the shortest decimal."""
    places, left = np.zeros(len(values), np.int64), np.flatnonzero(values != np.rint(values))
    for count in range(1, 23):  # float64 holds these powers of ten exactly
        places[left] = count
        left = left[np.rint(values[left] * 10.0**count) / 10.0**count != values[left]]
    return places


def _find_denominators(sizes: Array, windows: Array) -> Array:
    """That of the first convergent within each window, by continued fractions; 0 if chance could explain it."""
    found = np.zeros(len(sizes), np.int64)
    left, rest, before, last = np.flatnonzero(sizes), sizes - np.floor(sizes), 0 * sizes, np.ones_like(sizes)
    while len(left):
        is_telling = windows * last**2 <= _CHANCE
        fits = is_telling & (np.abs(np.rint(sizes * last) / last - sizes) <= windows)
        found[left[fits]] = last[fits]
        goes_on = np.flatnonzero(is_telling & ~fits & (rest > 1e-18))
        left, sizes, windows, rest, before, last = (x[goes_on] for x in (left, sizes, windows, rest, before, last))
        digit = np.floor(inverse := 1 / rest)  # several times faster than `np.divmod`
        rest, before, last = inverse - digit, last, digit * last + before
    return found


def as_numbers(values: Array) -> Numbers:
    """The fractions if all are simple and share a modest denominator, and else the floats as they are."""
    tops, bottoms = find_ratios(values)
    den = np.lcm.reduce(np.unique(bottoms).astype(object), initial=1)
    if not 0 < den <= MAX_DENOMINATOR or np.abs(values).max(initial=0) >= FLOAT64_EXACT / den:
        return Numbers(values)
    return Numbers(tops.astype(np.int64) * (den // bottoms), den).reduced()


def as_fraction(value: float) -> Fraction:
    (top,), (bottom,) = find_ratios(np.array([value]))
    return Fraction(int(top), int(bottom)) if bottom and abs(top) < FLOAT64_EXACT else Fraction(repr(float(value)))
