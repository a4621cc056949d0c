"""The placer's inner loops."""

from typing import Any

from numpy import float32

from isingc.hardware.search.floor import COUNT, FIRST, LAST, LINE
from isingc.hardware.search.jit import below, exponential, inlined, kernel, signed, unsigned
from isingc.hardware.search.placer import Climate, Placement
from isingc.hardware.search.problem import LONGEST_CHAIN_POWER

Run = tuple[Any, Any, Any]  # line, first, last

_SWEEPS = 4  # between two changes of prices
_PROPOSALS = 8  # for each run in a sweep
_ZERO, _ONE = float32(0), float32(1)
_RENT_KEPT = float32(0.993)


@kernel
def anneal(state: Placement, climate: Climate, rounds: int) -> None:
    for _ in range(rounds):
        _keep_if_best(state, _reweigh_couplers(state, climate) + _reprice_slots(state, climate))
        for _ in range(_SWEEPS):
            for variable in range(len(state.runs)):
                for axis in range(2):
                    _move(state, climate, variable, axis)
                    _swap(state, climate, variable, axis)


@inlined
def _run(state: Placement, variable: int, axis: int) -> Run:
    runs, row, column = state.runs, unsigned(variable), unsigned(axis)
    return runs[row, column, LINE], runs[row, column, FIRST], runs[row, column, LAST]


@inlined
def _shortfall(one: Run, other: Run) -> Any:
    """By how many lines two runs of different axes fail to cross."""
    return max(one[1] - other[0], other[0] - one[2], _ZERO) + max(other[1] - one[0], one[0] - other[2], _ZERO)


@inlined
def _joint_shortfall(one: Run, other: Run) -> Any:
    """The same for a variable's own runs. An empty run falls short of any line by at least 1, which is excused."""
    return max(_shortfall(one, other) - float32((one[2] < one[1]) | (other[2] < other[1])), _ZERO)


@inlined
def _charge(climate: Climate, shortfall: Any) -> Any:
    return shortfall + min(shortfall, _ONE) * climate.missing


@inlined
def _gather(state: Placement, variable: int, axis: int) -> int:
    """Lists the neighbours' runs that this run has to cross, since the variable's other run does not meet them."""
    other, needed, count = _run(state, variable, 1 - axis), state.needed, 0
    for arc in range(state.starts[variable], state.starts[variable + 1]):
        neighbour = signed(state.heads[arc])
        otherwise = _shortfall(other, _run(state, neighbour, axis))
        n = unsigned(count)
        needed[0, n], needed[1, n], needed[2, n] = _run(state, neighbour, 1 - axis)
        needed[3, n], needed[4, n] = otherwise, state.weights[arc]
        count += otherwise > 0
    return count


@inlined
def _coupler_cost(state: Placement, climate: Climate, variable: int, axis: int, run: Run, gathered: int) -> Any:
    needed = state.needed
    joint = state.joint_weights[variable] * _charge(climate, _joint_shortfall(run, _run(state, variable, 1 - axis)))
    cost = _ZERO
    for n in range(gathered):
        shortfall = _shortfall(run, (needed[0, n], needed[1, n], needed[2, n]))
        cost += needed[4, n] * _charge(climate, min(needed[3, n], shortfall))
    return joint + cost


@inlined
def _rent(state: Placement, climate: Climate, axis: int, line: int, first: int, count: int) -> Any:
    """What a run would pay to move in."""
    cost = _ZERO
    for step in range(count):
        slot = unsigned(axis), unsigned(line), unsigned(first + step * state.span)
        cost += state.rents[slot] + climate.crowding * float32(max(state.excess[slot] + 1, 0))
    return cost


@inlined
def _load(state: Placement, axis: int, line: int, first: int, count: int, change: int) -> None:
    for step in range(count):
        state.excess[unsigned(axis), unsigned(line), unsigned(first + step * state.span)] += change


@inlined
def _where(state: Placement, variable: int, axis: int) -> tuple[int, int, int]:
    runs = state.runs
    return int(runs[variable, axis, LINE]), int(runs[variable, axis, FIRST]), int(runs[variable, axis, COUNT])


@inlined
def _as_run(state: Placement, line: int, first: int, count: int) -> Run:
    return float32(line), float32(first), float32(first + count * state.span - 1)


@inlined
def _store(state: Placement, variable: int, axis: int, line: int, first: int, count: int) -> None:
    runs = state.runs
    runs[variable, axis, LINE], runs[variable, axis, FIRST], runs[variable, axis, LAST] = _as_run(
        state, line, first, count
    )
    runs[variable, axis, COUNT] = count


@inlined
def _snapped(state: Placement, axis: int, line: int, first: int, count: int) -> int:
    """Where a run near this one can start, or -1 if it would be off the chip."""
    side = state.snap.shape[1]
    if min(line, first, count) < 0 or max(line, first) >= side:
        return -1
    first = state.snap[axis, line, first] if count else first
    return first if first + count * state.span <= side else -1


@inlined
def _move(state: Placement, climate: Climate, variable: int, axis: int) -> None:
    """Several Metropolis steps for one run, which share the list of what it has to cross."""
    gathered = _gather(state, variable, axis)
    line, first, count = _where(state, variable, axis)
    others = int(state.runs[variable, 1 - axis, COUNT])
    _load(state, axis, line, first, count, -1)
    cost = float32(1e30)
    for proposal in range(_PROPOSALS + 1):  # the first one prices the run as it is
        move, moving = unsigned(below(state.random, len(state.moves))), proposal > 0
        new_line, new_count = line + moving * state.moves[move, 0], count + moving * state.moves[move, 2]
        new_first = _snapped(state, axis, new_line, first + moving * state.moves[move, 1], new_count)
        if new_first < 0 or new_count + others == 0:
            continue
        limit = cost + climate.temperature * exponential(state.random)
        new_cost = climate.chain_costs[new_count + others] + _rent(state, climate, axis, new_line, new_first, new_count)
        if new_cost > limit:
            continue
        run = _as_run(state, new_line, new_first, new_count)
        new_cost += _coupler_cost(state, climate, variable, axis, run, gathered)
        if new_cost <= limit:
            cost, line, first, count = new_cost, new_line, new_first, new_count
    _load(state, axis, line, first, count, 1)
    _store(state, variable, axis, line, first, count)


@inlined
def _swap(state: Placement, climate: Climate, variable: int, axis: int) -> None:
    """Exchanges lines with a neighbour's run, which is how runs get past each other where the chip is full."""
    degree = signed(state.starts[variable + 1]) - signed(state.starts[variable])
    if degree == 0:
        return
    pair = variable, signed(state.heads[state.starts[variable] + below(state.random, degree)])
    one, other = _where(state, pair[0], axis), _where(state, pair[1], axis)
    if not (one[2] and other[2] and 0 < abs(one[0] - other[0]) <= 2 * state.span + 2):
        return
    first = _snapped(state, axis, other[0], one[1] + below(state.random, state.stride), one[2])
    second = _snapped(state, axis, one[0], other[1] + below(state.random, state.stride), other[2])
    if min(first, second) < 0:
        return
    old, new = (one, other), ((other[0], first, one[2]), (one[0], second, other[2]))
    room = climate.temperature * exponential(state.random)
    for line, start, count in old:
        _load(state, axis, line, start, count, -1)
    for n in range(2):
        room += _rent(state, climate, axis, *old[n]) - _rent(state, climate, axis, *new[n])
    if room >= 0:
        for n in range(2):
            gathered = _gather(state, pair[n], axis)
            room += _coupler_cost(state, climate, pair[n], axis, _as_run(state, *old[n]), gathered)
            room -= _coupler_cost(state, climate, pair[n], axis, _as_run(state, *new[n]), gathered)
            _store(state, pair[n], axis, *new[n])
    for n in range(2):
        line, start, count = new[n] if room >= 0 else old[n]
        _store(state, pair[n], axis, line, start, count)
        _load(state, axis, line, start, count, 1)


@inlined
def _reweighed(climate: Climate, weight: Any, least: Any, missed: bool) -> Any:
    return weight - (weight - least) * climate.weight_decay + climate.weight_rise * float32(missed)


@inlined
def _reweigh_couplers(state: Placement, climate: Climate) -> int:
    """Returns how many couplers and joints are missing."""
    missing_ends = 0
    for variable in range(len(state.runs)):
        down, across = _run(state, variable, 0), _run(state, variable, 1)
        missed = _joint_shortfall(down, across) > 0
        least = climate.least_weight
        state.joint_weights[variable] = _reweighed(climate, state.joint_weights[variable], least + least, missed)
        missing_ends += 2 * missed
        for arc in range(state.starts[variable], state.starts[variable + 1]):
            other = signed(state.heads[arc])
            missed = min(_shortfall(down, _run(state, other, 1)), _shortfall(across, _run(state, other, 0))) > 0
            state.weights[arc] = _reweighed(climate, state.weights[arc], least, missed)
            missing_ends += missed
    return missing_ends // 2


@inlined
def _reprice_slots(state: Placement, climate: Climate) -> int:
    """Returns how many qubits have no room. A slot that is just full keeps its price, which builds up a pressure."""
    total, side = 0, state.excess.shape[1]
    for axis in range(2):
        for line in range(side):
            for start in range(side):
                excess = state.excess[axis, line, start]
                change = climate.rent_rise * max(float32(excess), -climate.rent_relief)
                state.rents[axis, line, start] = max(state.rents[axis, line, start] * _RENT_KEPT + change, _ZERO)
                total += max(excess, 0)
    return total


@inlined
def _keep_if_best(state: Placement, faults: int) -> None:
    qubits = longest = _ZERO
    for variable in range(len(state.runs)):
        length = state.runs[variable, 0, COUNT] + state.runs[variable, 1, COUNT]
        qubits, longest = qubits + length, max(longest, length)
    cost = qubits * longest**LONGEST_CHAIN_POWER * (1 + faults)
    if cost < state.record[0]:
        state.record[0], state.record[1] = cost, faults
        for variable in range(len(state.runs)):
            for axis in range(2):
                for field in range(4):
                    state.best[variable, axis, field] = state.runs[variable, axis, field]
