"""CP-SAT models as a practitioner would write them by hand. Each adds to a `CpModel`, and minimises the energy."""

import itertools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_SCALE = 10**6  # of rewards that are not whole


class Timing(NamedTuple):
    reached: float | None  # CPU seconds until the optimum was first found, with building the model
    proved: float | None


def time_by_hand(build: Callable[[Any], int | None], optimum: float, time_limit: float, workers: int = 8) -> Timing:
    """`build` returns what it multiplied the objective by, if anything."""
    from ortools.sat.python import cp_model

    started, reached = time.process_time(), []
    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    scale = build(model) or 1

    class Watcher(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self) -> None:
            if self.objective_value / scale <= optimum + 1e-4:
                reached.append(time.process_time() - started)

    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = workers, time_limit
    is_proved = solver.solve(model, Watcher()) == cp_model.OPTIMAL
    return Timing(min(reached, default=None), time.process_time() - started if is_proved else None)


def _dot(weights: Any, terms: Any) -> Any:
    return sum(int(weight) * term for weight, term in zip(weights, terms, strict=True) if weight)


def _bits(model: Any, count: int) -> list[Any]:
    return [model.new_bool_var("") for _ in range(count)]


def _category(model: Any, count: int) -> list[Any]:
    model.add_exactly_one(bits := _bits(model, count))
    return bits


def _at_least(model: Any, total: Any, cut: int) -> Any:
    model.add(total >= cut).only_enforce_if(bit := model.new_bool_var(""))
    model.add(total < cut).only_enforce_if(~bit)
    return bit


def on_bits(costs: Any, rows: Any, limits: Any, model: Any) -> None:
    x = _bits(model, len(costs))
    for row, limit in zip(rows, limits, strict=True):
        model.add(_dot(row, x) <= int(limit))
    model.minimize(_dot(costs, x))


def assignment(costs: Any, hours: Any, limits: Any, model: Any) -> None:
    on = [_category(model, len(limits)) for _ in costs]
    for machine, limit in enumerate(limits):
        model.add(_dot(hours[:, machine], [job[machine] for job in on]) <= int(limit))
    model.minimize(sum(map(_dot, costs, on)))


def tour(distances: Any, model: Any) -> None:
    legs = {pair: model.new_bool_var("") for pair in itertools.permutations(range(len(distances)), 2)}
    model.add_circuit([(*pair, is_taken) for pair, is_taken in legs.items()])
    model.minimize(_dot([distances[pair] for pair in legs], legs.values()))


def job_shop(machines: Any, lengths: Any, model: Any) -> None:
    horizon = int(lengths.sum())
    makespan, queues = model.new_int_var(0, horizon, ""), [[] for _ in range(machines.max() + 1)]
    for route, durations in zip(machines.tolist(), lengths.tolist(), strict=True):
        ready = 0
        for machine, length in zip(route, durations, strict=True):
            model.add((begin := model.new_int_var(0, horizon, "")) >= ready)
            queues[machine].append(model.new_fixed_size_interval_var(begin, length, ""))
            ready = begin + length
        model.add(makespan >= ready)
    for queue in queues:
        model.add_no_overlap(queue)
    model.minimize(makespan)


def chain_decoder(rewards: Any, steps: int, model: Any) -> int:
    """A path through the pairs of tokens. The last row of `rewards` is that of the first step."""
    rewards, tokens = np.round(rewards * _SCALE), rewards.shape[1]
    arrivals = _category(model, tokens)
    score = _dot(rewards[-1], arrivals)
    for _ in range(steps - 1):
        pairs = [_bits(model, tokens) for _ in range(tokens)]
        for leaving, arrived in zip(pairs, arrivals, strict=True):
            model.add(sum(leaving) == arrived)
        arrivals = [sum(column) for column in zip(*pairs, strict=True)]
        score += sum(map(_dot, rewards[:-1], pairs))
    model.minimize(-score)
    return _SCALE


def rnn_decoder(weights: tuple[Any, Any, Any], start: Any, cuts: tuple[int, int], steps: int, model: Any) -> None:
    recurrent, embedding, readout = weights
    state, score, most = start.tolist(), 0, int(np.abs(readout).sum(1).max())
    for step in range(steps):
        token, reward = _category(model, len(readout)), model.new_int_var(-most, most, "")
        for is_picked, row in zip(token, readout, strict=True):
            model.add(reward == _dot(row, state)).only_enforce_if(is_picked)
        score += reward
        if step < steps - 1:
            totals = [
                _dot(row, state) + _dot(column, token) for row, column in zip(recurrent, embedding.T, strict=True)
            ]
            above = [{cut: _at_least(model, total, cut) for cut in set(cuts)} for total in totals]
            state = [each[cuts[0]] + each[cuts[1]] - 1 for each in above]
    model.minimize(-score)


def attack(layers: list[Any], margins: Any, model: Any) -> None:
    """The image is folded into the first layer."""
    flips = _bits(model, layers[0].shape[1])
    signs = [1 - 2 * flip for flip in flips]
    for layer in layers:
        signs = [2 * _at_least(model, _dot(row, signs), 0) - 1 for row in layer]
    model.add_bool_or([_at_least(model, _dot(row, signs), 1) for row in margins if row.any()])
    model.minimize(sum(flips))
