"""The inner loops of sampling in parts: choosing a part, and merging its reads."""

from typing import Any, NamedTuple

import numpy as np

from isingc.hardware.search.jit import inner, kernel
from isingc.ir.numbers import Array

_FAR = 1e30  # added to the cost of a bit that is not coupled to the part
_ROUNDING = 1e-12


class Sparse(NamedTuple):
    starts: Array
    places: Array
    values: Array

    @staticmethod
    def of(matrix: Any) -> "Sparse":
        return Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype(np.float64))


class State(NamedTuple):
    """A state of the bits, with what is needed to price a flip. The kernels change the first three in place."""

    bits: Array
    fields: Array  # for each bit, the slope of the quadratic terms
    sums: Array  # of each row, shifted by its multiplier
    weights: Array
    lo: Array
    hi: Array
    couplers: Sparse
    rows: Sparse
    columns: Sparse


@inner
def _price_flip(state: State, bit: int) -> float:
    sign, columns = 1.0 - 2.0 * state.bits[bit], state.columns
    change: float = sign * state.fields[bit]
    for entry in range(columns.starts[bit], columns.starts[bit + 1]):
        row = columns.places[entry]
        before, after = state.sums[row], state.sums[row] + sign * columns.values[entry]
        before -= min(max(before, state.lo[row]), state.hi[row])
        after -= min(max(after, state.lo[row]), state.hi[row])
        change += state.weights[row] * (after * after - before * before)
    return change


@inner
def _add_row(matrix: Sparse, row: int, factor: float, totals: Array) -> None:
    for entry in range(matrix.starts[row], matrix.starts[row + 1]):
        totals[matrix.places[entry]] += factor * matrix.values[entry]


@inner
def _flip(state: State, bit: int) -> None:
    sign = 1.0 - 2.0 * state.bits[bit]
    state.bits[bit] = 1 - state.bits[bit]
    _add_row(state.couplers, bit, sign, state.fields)
    _add_row(state.columns, bit, sign, state.sums)


@kernel
def price_flips(state: State, costs: Array) -> None:
    for bit in range(len(costs)):
        costs[bit] = _price_flip(state, bit)


@kernel
def grow_part(state: State, costs: Array, curvatures: Array, part: Array, scratch: Array) -> None:
    """Fills `part` from its first bit on, each time with the bit that is cheapest to flip along with two of those.

    One partner lets a move go on, as from an edge of a path to the next. The second lets it close, as a detour that
    rejoins the path does. `scratch` has four rows of zeros.
    """
    shared, best, second, distance = scratch[0], scratch[1], scratch[2], scratch[3]
    for other in range(len(costs)):
        distance[other] = _FAR
    for place in range(1, len(part)):
        bit, columns = part[place - 1], state.columns
        sign, distance[bit] = 1.0 - 2.0 * state.bits[bit], -1.0
        _add_row(state.couplers, bit, sign, shared)
        for entry in range(columns.starts[bit], columns.starts[bit + 1]):
            row = columns.places[entry]
            _add_row(state.rows, row, 2 * curvatures[row] * sign * columns.values[entry], shared)
        least, least_distance = 2 * _FAR, 2 * _FAR
        for other in range(len(costs)):
            if distance[other] < 0:
                continue
            if shared[other] != 0:
                saving = shared[other] * (1.0 - 2.0 * state.bits[other])
                second[other] = min(second[other], max(saving, best[other]))
                best[other], shared[other], distance[other] = min(best[other], saving), 0.0, 0.0
            cost = costs[other] + best[other] + second[other]
            if distance[other] < least_distance or (distance[other] == least_distance and cost < least):
                least, least_distance, part[place] = cost, distance[other], other


@kernel
def merge_reads(state: State, part: Array, reads: Array, is_coupled: Array, queue: Array, differs: Array) -> bool:
    """Takes over each connected difference between a read and the state, unless it raises the energy.

    Returns whether the energy fell. `queue` and `differs` are scratch, as long as the part.
    """
    has_fallen = False
    for read in range(len(reads)):
        for place in range(len(part)):
            differs[place] = reads[read, place] != state.bits[part[place]]
        for start in range(len(part)):
            if not differs[start]:
                continue
            queue[0], differs[start], done, count, change = start, False, 0, 1, 0.0
            while done < count:
                place = queue[done]
                change += _price_flip(state, part[place])
                _flip(state, part[place])
                done += 1
                for other in range(len(part)):
                    if differs[other] and is_coupled[place, other]:
                        queue[count], differs[other] = other, False
                        count += 1
            has_fallen |= change < -_ROUNDING
            if change > _ROUNDING:
                for done in range(count):
                    _flip(state, part[queue[done]])
    return has_fallen
