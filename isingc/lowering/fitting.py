"""The smallest whole weights that give a threshold function on the states that it can meet."""

from functools import lru_cache

import numpy as np

from isingc.highs import is_whole, minimise
from isingc.ir.numbers import Array

_WEIGHT_PRICE = 0.35  # against one unit of span: a term costs couplers, and each doubling of the span a slack bit
_MAX_EXPRESSED_TERMS = 4  # every reader pays for each term, so a longer sum costs more than the bit that it saves
_MOST_WHOLE_CELLS = 2_048  # of an integer program that is solved in a few milliseconds


def level_ranges(values: Array, levels: Array) -> tuple[Array, Array]:
    """The least and the greatest value at each of the levels 0, 1, ..., all of which occur."""
    order = np.argsort(levels, kind="stable")
    starts = np.searchsorted(levels[order], np.arange(levels.max() + 1))
    return np.minimum.reduceat(values[order], starts), np.maximum.reduceat(values[order], starts)


def separating_weights(states: Array, levels: Array, counted: Array) -> Array | None:
    """Weights for the rows of `states` under which every column at a higher level weighs more than all below it.

    They keep the widest of the `counted` levels narrow, since that sets the slack.
    """
    return _separating(states.tobytes(), states.shape, levels.astype(np.int64).tobytes(), tuple(counted))


@lru_cache(maxsize=256)
def _separating(
    packed_states: bytes, shape: tuple[int, int], packed_levels: bytes, counted: tuple[bool, ...]
) -> Array | None:
    states = np.frombuffer(packed_states, np.uint8).reshape(shape).T.astype(np.int64)
    levels = np.frombuffer(packed_levels, np.int64)
    (count, width), top = states.shape, int(levels.max())
    # Unknowns: the positive and the negative part of each weight, each level's least and greatest value, the span.
    weigh, at_level, each = np.hstack([states, -states]), np.eye(top + 1)[levels], np.eye(top + 1)
    matrix = np.block(
        [
            [weigh, -at_level, 0 * at_level, np.zeros((count, 1))],
            [-weigh, 0 * at_level, at_level, np.zeros((count, 1))],
            [np.zeros((top + 1, 2 * width)), each * counted, each * counted * -1, np.ones((top + 1, 1))],
            [np.zeros((top, 2 * width)), each[1:], -each[:-1], np.zeros((top, 1))],
        ]
    )
    lo = np.repeat([0.0, 1.0], [len(matrix) - top, top])
    price = _WEIGHT_PRICE * (1 + np.arange(width) / (64 * width))  # a tie goes to the earlier bit
    cost = np.concatenate([price, price, np.zeros(2 * top + 2), [1]])
    least = np.repeat([0, -np.inf], [2 * width, 2 * top + 3])
    program = cost, matrix, lo, np.full(len(lo), np.inf), least

    def checked(parts: Array) -> Array | None:
        weights = np.rint(parts[:width] - parts[width : 2 * width]).astype(np.int64)
        lows, highs = level_ranges(states @ weights, levels)
        return weights if (highs[:-1] < lows[1:]).all() else None

    relaxed = minimise(*program)
    if relaxed is None:
        return None
    if is_whole(relaxed[: 2 * width]):
        return checked(relaxed)
    # Doubling usually makes the relaxation whole. The integer program can do better, but only small ones are cheap.
    found = minimise(*program, whole=True) if count * width <= _MOST_WHOLE_CELLS else None
    tries = [*([] if found is None else [found]), *(relaxed * factor for factor in np.arange(1, 2 * width + 2, 0.25))]
    return next((weights for weights in map(checked, tries) if weights is not None), None)


def express(states: Array, target: Array) -> tuple[Array, int] | None:
    """A few whole weights and a constant that give `target` from the rows of `states`, if there are such."""
    basis = np.vstack([states, np.ones(states.shape[1])]).T
    if np.abs(basis @ np.linalg.lstsq(basis, target, rcond=None)[0] - target).max() > 1e-6:
        return None
    width, wanted = len(states), target.astype(float)
    price = 1 + np.arange(width) / (64 * width)
    matrix = np.hstack([basis[:, :-1], -basis[:, :-1], basis[:, -1:]])
    found = minimise(
        np.concatenate([price, price, [0]]), matrix, wanted, wanted, np.repeat([0, -np.inf], [2 * width, 1])
    )
    if found is None:
        return None
    weights, const = np.rint(found[:width] - found[width:-1]).astype(np.int64), round(found[-1])
    is_right = (weights @ states + const == target).all()
    return (weights, const) if is_right and np.count_nonzero(weights) <= _MAX_EXPRESSED_TERMS else None
