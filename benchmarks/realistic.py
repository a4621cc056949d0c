"""Seeded problems of the sizes that users bring: the classics of operations research, decoders and attacks."""

import itertools
from functools import partial
from typing import Any

import cp_sat
import numpy as np
from baseline import ByHand
from cases import Case, attack, rnn_decoder, thesis_decoder
from scipy.optimize import Bounds, LinearConstraint, milp

import isingc as ic


def _cheapest(costs: Any, *rows: LinearConstraint) -> float | None:
    found = milp(costs, integrality=1, bounds=Bounds(0, 1), constraints=rows, options={"mip_rel_gap": 0})
    return None if found.x is None else float(costs @ found.x.round())


def _on_bits(name: str, costs: Any, rows: Any, limits: Any) -> Case:
    """Minimise `costs @ x`, with `rows @ x <= limits`."""
    model = ic.Model()
    x = model.bit("x", len(costs))
    model.require(rows @ x <= limits)
    model.minimize(costs @ x)

    def by_hand() -> ByHand:
        hand = ByHand()
        bits = hand.bits(len(costs))
        for form in np.outer(limits, hand.one) - rows @ bits:
            hand.require_nonnegative(form)
        return hand.minimising([(hand.one, costs @ bits)], x=bits)

    optimum = _cheapest(costs, LinearConstraint(rows, ub=limits))
    return Case(name, model, by_hand, optimum, for_cp_sat=partial(cp_sat.on_bits, costs, rows, limits))


def knapsack(items: int, resources: int, seed: int) -> Case:
    """An item's value follows its size, which makes greedy choices poor (after Chu and Beasley, 1998)."""
    rng = np.random.default_rng([seed, 5])
    sizes = rng.integers(1, 800, (resources, items))
    values = sizes.sum(axis=0) // resources + rng.integers(400, size=items)
    return _on_bits(f"knapsack {items}x{resources}", -values, sizes, 2 * sizes.sum(axis=1) // 5)


def set_cover(sets: int, elements: int, seed: int) -> Case:
    """Each element lies in ten sets."""
    rng = np.random.default_rng([seed, 6])
    members = rng.permuted(np.tile(np.arange(sets) < 10, (elements, 1)), axis=1).astype(int)
    return _on_bits(f"cover {sets}x{elements}", rng.integers(5, 80, sets), -members, np.full(elements, -1))


def assignment(jobs: int, machines: int, seed: int) -> Case:
    """Each job goes to one machine. A machine has time for 85% of an even share of the jobs, at their mean length."""
    rng, optimum = np.random.default_rng([seed, 7]), None
    while optimum is None:
        costs, hours = rng.integers(10, 60, (jobs, machines)), rng.integers(4, 24, (jobs, machines))
        limits = 17 * hours.sum(axis=0) // (20 * machines)
        placed = LinearConstraint(np.kron(np.eye(jobs), np.ones(machines)), 1, 1)
        optimum = _cheapest(costs.ravel(), placed, LinearConstraint(np.hstack([*map(np.diag, hours)]), ub=limits))
    model = ic.Model()
    on = ic.onehot(model.choice("machine", machines, jobs), machines)
    model.require((hours * on).sum(axis=0) <= limits)
    model.minimize((costs * on).sum())

    def by_hand() -> ByHand:
        hand = ByHand()
        picks = np.array([hand.category(machines) for _ in range(jobs)])
        for form in np.outer(limits, hand.one) - (hours[..., None] * picks).sum(axis=0):
            hand.require_nonnegative(form)
        return hand.minimising([(hand.one, np.tensordot(costs, picks))], machine=picks)

    peer = partial(cp_sat.assignment, costs, hours, limits)
    return Case(f"assignment {jobs}x{machines}", model, by_hand, optimum, for_cp_sat=peer)


def tour(cities: int, seed: int) -> Case:
    places = np.random.default_rng([seed, 8]).integers(500, size=(cities, 2))
    distances = np.hypot(*(places[:, None] - places).T).round().astype(int)
    model = ic.Model()
    order = model.choice("order", cities, cities)
    model.require(ic.all_different(order))
    model.minimize(ic.const(distances)[order, ic.roll(order, 1)].sum())

    def by_hand() -> ByHand:
        hand = ByHand()
        stops = np.array([hand.category(cities) for _ in range(cities)])
        for visits in stops.sum(axis=0):
            hand.require_zero(visits - hand.one)
        legs = [pair for a, b in itertools.pairwise([*stops, stops[0]]) for pair in zip(a, distances @ b, strict=True)]
        return hand.minimising(legs, order=stops)

    peer = partial(cp_sat.tour, distances)
    return Case(f"tour {cities}", model, by_hand, _least(peer), for_cp_sat=peer)


def job_shop(jobs: int, machines: int, seed: int) -> Case:
    """Each job visits every machine, in an order of its own. The unknowns are whole start times."""
    rng = np.random.default_rng([seed, 9])
    routes = rng.permuted(np.tile(np.arange(machines), (jobs, 1)), axis=1)
    lengths, model = rng.integers(1, 11, routes.shape), ic.Model()
    begin = model.int("begin", 0, int(lengths.sum()), routes.shape)
    model.require((begin + lengths)[:, :-1] <= begin[:, 1:])
    for machine in range(machines):
        tasks = np.nonzero(routes == machine)
        model.require(ic.no_overlap(begin[tasks], lengths[tasks]))
    model.minimize((begin + lengths).max())
    peer = partial(cp_sat.job_shop, routes, lengths)
    return Case(f"job shop {jobs}x{machines}", model, None, _least(peer), for_cp_sat=peer)


def _least(build: Any) -> float:
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    build(model)
    solver.parameters.num_workers = 8
    assert solver.solve(model) == cp_model.OPTIMAL
    return solver.objective_value


FAMILIES = {
    "knapsack": lambda seed: knapsack(70, 4, seed),
    "assignment": lambda seed: assignment(28, 5, seed),
    "cover": lambda seed: set_cover(130, 70, seed),
    "tour": lambda seed: tour(15, seed),
    "thesis": lambda seed: thesis_decoder(6, 30, seed),
    "sign": lambda seed: rnn_decoder(5, 7, 18, seed),
    "tanh": lambda seed: rnn_decoder(4, 5, 18, seed, ternary=True),
    "attack": lambda seed: attack(56, 28, 8, seed, least=3),
}
