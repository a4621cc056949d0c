"""The shortener's inner loops."""

from typing import Any

from numpy import float32

from isingc.hardware.search.jit import below, exponential, inlined, inner, kernel, signed, unsigned
from isingc.hardware.search.problem import LONGEST_CHAIN_POWER
from isingc.hardware.search.shortener import MOST_EJECTIONS, Chains, Climate

_CLAIM, _RELEASE = signed(1), signed(-1)
_NONE = signed(-1)
_ZERO, _ONE = float32(0), float32(1)
_NOISE = float32(1.7)  # in the choice of a qubit, as a multiple of the temperature
_SLACK = float32(0.25)  # how much a qubit may seem to cost, and still be tried
_LOSS_SHARE = float32(0.5)  # of a robbed chain's loss that counts, since it gets to answer
_ROUTE_PRICE = float32(1.2)  # a missing coupler may claim a path of one free qubit for each such part of its weight


@kernel
def anneal(state: Chains, climate: Climate, sweeps: int) -> None:
    variables = len(state.lengths)
    if state.missing[0] < 0:
        state.missing[0] = len(state.heads) // 2
        for qubit in range(len(state.best)):
            if state.best[qubit] < variables:
                _change(state, climate, qubit, signed(state.best[qubit]), _CLAIM)
        _keep_if_best(state)
    for _ in range(sweeps):
        fewest = state.missing[0]
        for variable in range(variables):
            for attempt in range((state.lengths[variable] + 3) // 2):
                _move(state, climate, variable, attempt > 0)
                fewest = min(fewest, state.missing[0])
        _reweigh(state, climate, climate.weight_decay if fewest <= climate.tolerance else _ZERO)
        _keep_if_best(state)


@inner
def _change(state: Chains, climate: Climate, qubit: int, variable: int, sign: Any) -> Any:
    """Claims or releases a qubit, and returns the change in cost."""
    length = state.lengths[variable]
    state.lengths[variable] = length + sign
    if sign > 0:
        state.members[variable, length], state.owners[qubit] = qubit, variable
    else:
        place = 0
        while state.members[variable, place] != qubit:
            place += 1
        state.members[variable, place], state.owners[qubit] = state.members[variable, length - 1], len(state.lengths)
    cost, chain = climate.chain_costs[length + sign] - climate.chain_costs[length], unsigned(variable)
    for arc in range(state.chip_starts[qubit], state.chip_starts[qubit + 1]):
        near = state.chip_heads[arc]
        other = state.owners[near]
        before = state.contacts[chain, other]
        state.touches[chain, near] += sign
        state.contacts[chain, other] = state.contacts[other, chain] = before + sign
        if min(before, before + sign) == 0 and state.weights[chain, other] > 0:
            cost -= float32(sign) * state.weights[chain, other]
            state.missing[0] -= sign
    return cost


@inlined
def _is_spare(state: Chains, qubit: int, variable: int) -> bool:
    """Whether the chain stays connected without this qubit."""
    if state.touches[variable, qubit] <= 1:
        return True
    return bool(state.contacts[variable, variable] >= state.lengths[variable] and _has_detour(state, qubit, variable))


@inner
def _has_detour(state: Chains, qubit: int, variable: int) -> bool:
    queue, seen = state.queue, state.seen
    queue[0], queue[1] = qubit, state.members[variable, int(state.members[variable, 0] == qubit)]
    seen[queue[0]] = seen[queue[1]] = True
    done, count = 1, 2
    while done < count:
        for arc in range(state.chip_starts[queue[done]], state.chip_starts[queue[done] + 1]):
            near = state.chip_heads[arc]
            if state.owners[near] == variable and not seen[near]:
                seen[near], queue[count] = True, near
                count += 1
        done += 1
    for place in range(count):
        seen[queue[place]] = False
    return bool(count == state.lengths[variable])


@inlined
def _list_wanted(state: Chains, variable: int) -> int:
    """Lists the neighbours that the chain does not touch."""
    count = 0
    for arc in range(state.starts[variable], state.starts[variable + 1]):
        state.wanted[count] = state.heads[arc]
        count += state.contacts[unsigned(variable), state.heads[arc]] == 0
    return count


@inlined
def _loss(state: Chains, qubit: Any, variable: Any) -> Any:
    """The weight of the couplers that the chain has only through this qubit."""
    loss = _ZERO
    for arc in range(state.chip_starts[qubit], state.chip_starts[qubit + 1]):
        other = state.owners[state.chip_heads[arc]]
        loss += state.weights[variable, other] * float32(state.contacts[variable, other] == state.touches[other, qubit])
    return loss


@inlined
def _choose(state: Chains, climate: Climate, variable: int, wanted: int, barred: int) -> Any:
    """A qubit beside the chain that brings wanted couplers at a fair price, or _NONE. An empty chain pays any."""
    length = state.lengths[variable]
    anchor = variable if length else signed(state.wanted[below(state.random, wanted)])
    price = climate.chain_costs[length + 1] - climate.chain_costs[length] if length else _ZERO
    best, lowest = _NONE, _SLACK if length else float32(1e9)
    for place in range(state.lengths[anchor]):
        member = state.members[anchor, place]
        for arc in range(state.chip_starts[member], state.chip_starts[member + 1]):
            qubit, gain = state.chip_heads[arc], _ZERO
            for n in range(wanted):
                other = state.wanted[n]
                gain += state.weights[unsigned(variable), other] * float32(state.touches[other, qubit] > 0)
            owner = state.owners[qubit]
            if gain == 0 or price - gain >= lowest or owner == variable or qubit == barred:
                continue
            cost = price - gain + _NOISE * climate.temperature * exponential(state.random)
            if cost < lowest and owner < len(state.lengths):
                if not _is_spare(state, signed(qubit), signed(owner)):
                    continue
                cost += _LOSS_SHARE * max(_loss(state, qubit, owner) - _ONE, _ZERO)
            if cost < lowest:
                best, lowest = signed(qubit), cost
    return best


@inlined
def _logged(state: Chains, climate: Climate, entry: int, qubit: int, variable: int, sign: Any) -> Any:
    state.journal[entry, 0], state.journal[entry, 1], state.journal[entry, 2] = qubit, variable, sign
    return _change(state, climate, qubit, variable, sign)


@inlined
def _move(state: Chains, climate: Climate, variable: int, releasing: bool) -> None:
    limit = climate.temperature * exponential(state.random)
    cost, entries, barred = _ZERO, signed(0), _NONE
    if releasing:
        for _ in range(4):  # mostly a leaf, which is the cheapest to check
            barred = signed(state.members[variable, below(state.random, state.lengths[variable])])
            if state.touches[variable, barred] <= 1:
                break
        if not (state.lengths[variable] and _is_spare(state, barred, variable)):
            return
        cost += _logged(state, climate, entries, barred, variable, _RELEASE)
        entries += 1
    handed_over = False
    for step in range(MOST_EJECTIONS):
        if entries and cost <= (limit if step else _ZERO):
            break
        wanted = _list_wanted(state, variable)
        if wanted == 0 or state.lengths[variable] + 1 >= state.members.shape[1]:
            break
        qubit = _choose(state, climate, variable, wanted, barred)
        if qubit == _NONE:
            if handed_over or not entries or cost <= limit:
                break
            # The chain at the other end of a missing coupler may be better placed to mend it.
            variable, barred, handed_over = signed(state.wanted[below(state.random, wanted)]), _NONE, True
            continue
        robbed, handed_over = signed(state.owners[qubit]), False
        if robbed < len(state.lengths):
            cost += _logged(state, climate, entries, qubit, robbed, _RELEASE)
            entries += 1
        cost += _logged(state, climate, entries, qubit, variable, _CLAIM)
        entries += 1
        if robbed < len(state.lengths):
            variable, barred = robbed, qubit
    if cost > limit:
        for entry in range(entries - 1, -1, -1):
            _change(state, climate, state.journal[entry, 0], state.journal[entry, 1], -state.journal[entry, 2])
    elif entries:
        _keep_if_best(state)


@inlined
def _reweigh(state: Chains, climate: Climate, decay: Any) -> None:
    for variable in range(len(state.lengths)):
        for arc in range(state.starts[variable], state.starts[variable + 1]):
            other = signed(state.heads[arc])
            if other > variable:
                break
            missed, weight = state.contacts[variable, other] == 0, state.weights[variable, other]
            weight += (climate.least_weight - weight) * decay + climate.weight_rise * float32(missed)
            state.weights[variable, other] = state.weights[other, variable] = weight
            if missed and weight > 2 * _ROUTE_PRICE:
                grown, goal = (variable, other) if below(state.random, len(state.journal)) % 2 else (other, variable)
                _route(state, climate, grown, goal, int(weight / _ROUTE_PRICE))


@inlined
def _route(state: Chains, climate: Climate, variable: int, goal: int, most: int) -> None:
    """Extends the chain to touch another, by a shortest path of free qubits, if there is one of at most this many."""
    queue, free, length = state.queue, len(state.lengths), state.lengths[variable]
    for place in range(length):
        queue[place] = state.members[variable, place]
    done, count, end = 0, length, _NONE
    for _ in range(min(most, state.members.shape[1] - length - 1)):
        ring = count
        while done < ring and end == _NONE:
            for arc in range(state.chip_starts[queue[done]], state.chip_starts[queue[done] + 1]):
                near = state.chip_heads[arc]
                if state.owners[near] == free and not state.seen[near]:
                    state.seen[near], state.parents[near], queue[count] = True, queue[done], near
                    count += 1
                    if state.touches[goal, near]:
                        end = signed(near)
            done += 1
    for place in range(count):
        state.seen[queue[place]] = False
    while end != _NONE and state.owners[end] == free:
        _change(state, climate, end, variable, _CLAIM)
        end = signed(state.parents[end])


@inner
def _keep_if_best(state: Chains) -> None:
    if state.missing[0]:
        return
    qubits = longest = 0
    for length in state.lengths:
        if length == 0:
            return
        qubits, longest = qubits + length, max(longest, length)
    cost = qubits * longest**LONGEST_CHAIN_POWER
    if cost < state.record[0]:
        state.record[0] = cost
        for qubit in range(len(state.best)):
            state.best[qubit] = state.owners[qubit]
