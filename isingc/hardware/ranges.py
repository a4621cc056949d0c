"""Fitting a physical model into what a chip can be programmed with, and what the chip then makes of it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from isingc.errors import InputError
from isingc.hardware.graphs import Floats, Ints
from isingc.hardware.ising import Ising
from isingc.hardware.lattice import Lattice
from isingc.hardware.physics import add_control_errors
from isingc.hardware.targets import Range, Target, as_target

HEADROOM = 1 - 1e-12  # so that a sum of couplers stays in range in whatever order it is added up


class Demand(NamedTuple):
    """The value that comes closest to one of the chip's limits, or goes furthest past it."""

    share: float  # of the limit
    quantity: str
    spins: tuple[int, ...]
    value: float
    limits: Range


def demands(model: Ising, qubits: Ints, target: Target) -> Iterator[Demand]:
    """One for each kind of limit. Spin i of `model` lies on the chip's qubit number `qubits[i]`."""
    ranges = target.ranges
    spins = np.arange(len(qubits))
    quantities: list[tuple[str, Floats, list[Ints], Range]] = [
        ("bias", model.h, [spins], ranges.h),
        ("coupler", model.j, [model.first, model.second], ranges.j),
    ]
    if ranges.qubit_sum:
        quantities.append(("sum of a qubit's couplers", model.sum_at_spins(model.j), [spins], ranges.qubit_sum))
    if ranges.group_sum and target.lattice:
        sums = _group_sums(model, target.lattice.select(qubits))
        quantities.append(("sum of a coupler group", sums, [np.repeat(spins, 2)], ranges.group_sum))
    for quantity, values, places, (low, high) in quantities:
        if len(values):
            shares = np.maximum(values / low, values / high)
            worst = np.argmax(shares)
            at = tuple(int(place[worst]) for place in places)
            yield Demand(float(shares[worst]), quantity, at, float(values[worst]), (low, high))


def fitting_scale(model: Ising, qubits: Ints, target: Target) -> float:
    """The largest factor that keeps the model within the chip's ranges."""
    return HEADROOM / (max((demand.share for demand in demands(model, qubits, target)), default=0) or HEADROOM)


def _group_sums(model: Ising, lattice: Lattice) -> Floats:
    """The sum of J on the first and on the second half of each Zephyr qubit."""
    here, there = np.concatenate([model.first, model.second]), np.concatenate([model.second, model.first])
    meets_at = np.where(lattice.axis[here] == lattice.axis[there], lattice.start[there], lattice.line[there])
    halves = 2 * here + (meets_at > lattice.start[here])
    return np.bincount(halves, np.tile(model.j, 2), minlength=2 * len(model.h)).astype(np.float64)


def range_violations(bqm: Any, target: Any) -> list[str]:
    """Why the chip would refuse this model on qubits, with automatic scaling off; nothing if it would take it."""
    chip = as_target(target)
    labels = list(bqm.variables)
    if strays := [label for label in labels if label not in chip.index]:
        return [f"{chip.name} has no qubit {strays[0]!r}"]
    if missing := [pair for pair in bqm.quadratic if not chip.graph.has_edge(*pair)]:
        return [f"{chip.name} has no coupler {missing[0]!r}"]
    qubits = np.array([chip.index[label] for label in labels], dtype=np.int64)
    return [
        f"the {demand.quantity} at {', '.join(repr(labels[spin]) for spin in demand.spins)} is {demand.value:.6g}, "
        f"outside {demand.limits[0]:g}..{demand.limits[1]:g}"
        for demand in demands(Ising.from_bqm(bqm), qubits, chip)
        if demand.share > 1
    ]


def with_control_noise(bqm: Any, sigma: float, rng: np.random.Generator | int | None = None) -> Any:
    """A SPIN copy with independent Gaussian errors on every h and every nonzero J: one simulated programming."""
    if not 0 <= sigma < np.inf:
        raise InputError(f"the noise must be a standard deviation of 0 or more, not {sigma!r}")
    return add_control_errors(Ising.from_bqm(bqm), sigma, np.random.default_rng(rng)).to_bqm(list(bqm.variables))
