"""The model on qubits: biases spread over the chains, and couplings that hold each chain together.

**Claim.** Cut a chain at an edge of its spanning tree. Let `a` and `b` be the sums of |J| over the outer couplers of
the two sides, and `h` the variable's bias. With `h` spread as `_spread` does it, a coupling above

    min(a, b, (a + b - |h|) / 2), and above 0,

on every such edge leaves the chain whole in every ground state.

**Proof.** Take h >= 0; the other sign is its mirror image. Hold all other qubits fixed, so that qubit q feels a field
f(q) within h(q) +- w(q), where w(q) is its sum of |J|. If h >= a + b, the spread gives h(q) >= w(q): no field is
negative, so all down is best, and a break only adds to it. Otherwise let c = (a + b - h) / 2. The spread gives the
first side x = clip(a - c, 0, h). Suppose that the fields sum to at most 0 (or else swap up and down), and raise them
within their limits to g, which sums to 0. Read g as the sources of a flow on the tree. The flow out of the first side
is at most min(x + a, b - (h - x)) and at least -min(a - x, b + (h - x)), and each of these is min(a, b, c) in size,
whichever of 0, a - c and h is x. So every edge carries less than its coupling. Turning a proper subset S down, from all
up, changes the energy by 2 (couplings cut - f(S)), and f(S) <= g(S) = the flow out of S < couplings cut. So any broken
state of the chain lies above a whole one. Further ferromagnetic couplers in the chain only raise the broken states.

The two limits on the flow add up to 2 min(a, b, c) whatever x is, and some fields reach each of them, so no other
spread of h lets a bound on one chain alone go lower.
"""

import math
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np

from isingc.errors import InputError
from isingc.hardware.graphs import Floats, Graph, Ints
from isingc.hardware.ising import Ising
from isingc.hardware.layout import Layout, lay_out

ChainStrength = Literal["proved", "torque"] | float

MARGIN = 1 / 16
"""How far a proved coupling exceeds its bound, as a share of the variable's largest bias."""


class Physical(NamedTuple):
    """A model on the qubits of a layout, in logical units. With whole chains, it has the logical energies."""

    model: Ising
    strongest: float  # the largest coupling within a chain
    unproved: Ints  # the variables whose couplings do not exceed the bound


def check_strength(strength: object) -> None:
    if strength in ("proved", "torque") if isinstance(strength, str) else _is_positive(strength):
        return
    raise InputError(f"the chain strength must be 'proved', 'torque' or a positive number, not {strength!r}")


def _is_positive(number: object) -> bool:
    return isinstance(number, Real) and not isinstance(number, bool) and 0 < float(number) < math.inf


def physical_model(logical: Ising, layout: Layout, strength: ChainStrength) -> Physical:
    shared = (logical.j / np.bincount(layout.carried, minlength=len(logical.j)))[layout.carried]
    outer = Ising(np.zeros(len(layout.qubits)), layout.outer[0], layout.outer[1], shared, 0.0)
    h, bounds = _spread(logical.h, layout, outer.sum_at_spins(np.abs(shared)))
    children = np.flatnonzero(layout.parents != np.arange(len(h)))
    if strength == "proved":
        inner = np.stack([layout.parents[children], children])
        couplings = (bounds + MARGIN * _largest_biases(logical)[layout.owners])[children]
        unproved = children[:0]
    else:
        uniform = _torque_compensation(logical) if strength == "torque" else float(strength)
        inner = layout.inner
        couplings = np.full(inner.shape[1], uniform)
        unproved = np.unique(layout.owners[children[bounds[children] >= uniform]])
    first, second = np.concatenate([layout.outer, inner], axis=1)
    model = Ising(h, first, second, np.concatenate([shared, -couplings]), logical.offset + float(couplings.sum()))
    return Physical(model, float(couplings.max(initial=0)), unproved)


def strain(logical: Ising, chip: Graph, owners: Ints) -> float:
    """The sum of the proved couplings within chains."""
    layout = lay_out(logical.graph(), chip, owners, range(len(logical.h)))
    return physical_model(logical, layout, "proved").model.offset - logical.offset


def _spread(biases: Floats, layout: Layout, loads: Floats) -> tuple[Floats, Floats]:
    """Each qubit's bias, and the bound on the edge to its parent, given each qubit's sum of |J|."""
    owners, parents = layout.owners, layout.parents
    is_child = parents != np.arange(len(parents))
    total = np.bincount(owners, loads, minlength=len(biases))[owners]
    size = np.abs(biases)[owners]
    cap = np.maximum(total - size, 0) / 2
    below = _subtree_sums(loads, parents)
    held_below = np.clip(below - cap, 0, size)
    held = held_below - np.bincount(parents[is_child], held_below[is_child], minlength=len(parents))
    held[np.abs(held) < 1e-13 * total] = 0  # a rounding residue would mislead samplers that look for the least bias
    surplus = np.maximum(size - total, 0) / np.bincount(owners)[owners]
    return np.sign(biases)[owners] * (held + surplus), np.clip(np.minimum(below, total - below), 0, cap)


def _subtree_sums(values: Floats, parents: Ints) -> Floats:
    sums = values.tolist()
    for child, parent in reversed(list(enumerate(parents.tolist()))):
        if child != parent:
            sums[parent] += sums[child]
    return np.array(sums, dtype=np.float64)


def _largest_biases(logical: Ising) -> Floats:
    """Each variable's largest |h| or |J|. One that has neither borrows the model's, so that its chain still holds."""
    largest = np.abs(logical.h)
    for ends in (logical.first, logical.second):
        np.maximum.at(largest, ends, np.abs(logical.j))
    return np.where(largest > 0, largest, largest.max(initial=0) or 1.0)


def _torque_compensation(logical: Ising) -> float:
    """Ocean's `uniform_torque_compensation`, in spin units: 1.414 x RMS(J) x sqrt(mean degree)."""
    if not len(logical.j):
        return 1.0
    return 1.414 * math.hypot(*logical.j.tolist()) * math.sqrt(2 / len(logical.h))
