"""Chips: their working graphs, their ranges, and the ways in which users name them."""

import math
import os
import re
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import numpy as np

from isingc.errors import InputError, LimitError
from isingc.files import read_json
from isingc.hardware.graphs import Graph, Ints
from isingc.hardware.lattice import Lattice, lattice_of
from isingc.hardware.physics import CONTROL_NOISE, TEMPERATURE, Physics
from isingc.limits import MAX_CHIP_QUBITS

Range = tuple[float, float]

TOPOLOGIES = {"chimera": 16, "pegasus": 16, "zephyr": 12}
"""Each family, with the size of its largest chip."""

_TILES = {"chimera": 4, "pegasus": 12, "zephyr": 4}
_COUPLERS: dict[str, Callable[[int], int]] = {
    "chimera": lambda m: 24 * m * m - 8 * m,
    "pegasus": lambda m: 180 * (m - 1) ** 2 - 16,
    "zephyr": lambda m: 320 * m * m - 16 * m - 24,
}


@dataclass(frozen=True)
class Ranges:
    """What a chip accepts. A group is the couplers on one half of a Zephyr qubit; sums are signed."""

    h: Range = (-2.0, 2.0)
    j: Range = (-1.0, 1.0)
    qubit_sum: Range | None = None
    group_sum: Range | None = None


_RANGES = {
    "chimera": Ranges(h=(-2.0, 2.0), j=(-2.0, 1.0), qubit_sum=(-9.0, 6.0)),
    "pegasus": Ranges(h=(-4.0, 4.0), j=(-2.0, 1.0), qubit_sum=(-18.0, 15.0)),
    "zephyr": Ranges(h=(-6.0, 6.0), j=(-2.0, 1.0), group_sum=(-13.0, 10.0)),
}


@dataclass(frozen=True, eq=False)
class Target:
    """A chip. `couplers` and `lattice` number its qubits by their place in `qubits`."""

    name: str
    topology: str  # a key of TOPOLOGIES, or "custom"
    ranges: Ranges
    noise: float
    graph: Any = field(repr=False)  # networkx.Graph
    qubits: tuple[Hashable, ...] = field(repr=False)
    couplers: Graph = field(repr=False)
    lattice: Lattice | None = field(repr=False)
    temperature: float = TEMPERATURE

    @property
    def physics(self) -> Physics:
        """How the chip is taken to behave."""
        return Physics(self.temperature, self.noise)

    def with_physics(self, noise: float | None = None, temperature: float | None = None) -> "Target":
        """The same chip, with whichever of the two is given."""
        given = {name: value for name, value in (("noise", noise), ("temperature", temperature)) if value is not None}
        return replace(self, **vars(replace(self.physics, **given))) if given else self

    @cached_property
    def index(self) -> dict[Hashable, int]:
        """Each qubit's place in `qubits`."""
        return {qubit: number for number, qubit in enumerate(self.qubits)}

    @cached_property
    def flawless(self) -> "Target | None":
        """The chip as it was designed, which may be this one; None unless it has one of the usual shapes."""
        shape = self.graph.graph
        usual = self.lattice and (shape["columns"], shape["tile"]) == (shape["rows"], _TILES[self.topology])
        if not usual or _qubits_in(self.topology, [shape["rows"]]) > MAX_CHIP_QUBITS:
            return None
        if self.couplers.size >= _COUPLERS[self.topology](shape["rows"]):
            return self
        return _ideal(self.topology, shape["rows"])

    def induced(self, numbers: Ints) -> "Target":
        """The chip with only the qubits at these places in `qubits`."""
        qubits = tuple(self.qubits[number] for number in numbers.tolist())
        couplers, lattice = self.couplers.induced(numbers), self.lattice and self.lattice.select(numbers)
        return replace(
            self, graph=self.graph.subgraph(qubits).copy(), qubits=qubits, couplers=couplers, lattice=lattice
        )

    def __str__(self) -> str:
        return f"{self.name} ({len(self.qubits):,} qubits, {self.couplers.size:,} couplers)"


def as_target(target: Any) -> Target:
    """A chip from `pegasus`, `pegasus:6`, a graph, a structured sampler, its properties, or a JSON file of those."""
    if isinstance(target, Target):
        return target
    if isinstance(target, str) and (
        named := re.fullmatch(rf"({'|'.join(TOPOLOGIES)})(?::(\d{{1,9}}))?", target.lower())
    ):
        return _ideal(named[1], int(named[2] or TOPOLOGIES[named[1]]))
    if isinstance(target, str | os.PathLike) and os.path.exists(target):
        return _from_properties(read_json(target), str(target))
    if hasattr(target, "nodelist") and hasattr(target, "edgelist"):
        working = {"qubits": target.nodelist, "couplers": target.edgelist}
        return _from_properties({**properties_of(target), **working}, type(target).__name__)
    if hasattr(target, "is_directed"):
        return _from_graph(target.to_undirected() if target.is_directed() else target)
    if isinstance(target, Mapping):
        return _from_properties(target, "the chip's properties")
    raise InputError(
        f"the target {str(target)[:200]!r} is neither a chip nor a file",
        hint="give chimera, pegasus or zephyr, a size such as pegasus:6, a JSON file of a chip's properties, "
        "a networkx graph or a structured sampler",
    )


def properties_of(sampler: Any) -> Mapping[str, Any]:
    """Composites keep the chip's properties one level down for each wrapper."""
    properties: Mapping[str, Any] = getattr(sampler, "properties", None) or {}
    while "child_properties" in properties:
        properties = properties["child_properties"]
    children = getattr(sampler, "children", None)
    return {**properties_of(children[0]), **properties} if children else properties


def _generate(family: str, shape: list[int], **working: Any) -> Any:
    import dwave.graphs

    if min(shape) < 1 or (family == "pegasus" and shape[0] < 2):
        raise InputError(f"a {family} chip of size {min(shape)} has no qubits", hint="choose a larger size")
    _check_size(_qubits_in(family, shape))
    return getattr(dwave.graphs, f"{family}_graph")(*shape[: 1 if family == "pegasus" else 3], **working)


def _qubits_in(family: str, shape: list[int]) -> int:
    m, tile = shape[0], shape[-1] if len(shape) > (2 if family == "chimera" else 1) else 4
    counts = {
        "chimera": 2 * tile * m * shape[:2][-1],
        "pegasus": 24 * m * (m - 1),
        "zephyr": 4 * tile * m * (2 * m + 1),
    }
    return counts[family]


def _check_size(qubits: int) -> None:
    if qubits > MAX_CHIP_QUBITS:
        raise LimitError(f"this chip has {qubits:,} qubits, and the limit is {MAX_CHIP_QUBITS:,}")


@lru_cache(maxsize=8)
def _ideal(family: str, size: int) -> Target:
    import networkx

    return _from_graph(networkx.freeze(_generate(family, [size])))  # frozen, since callers share it


def _from_graph(graph: Any) -> Target:
    if not len(graph):
        raise InputError("the target has no qubits")
    _check_size(len(graph))
    qubits = list(graph)
    with suppress(TypeError):  # sorted if possible, so that equal graphs give equal chains however they were built
        qubits = sorted(qubits)
    index = {qubit: number for number, qubit in enumerate(qubits)}
    rows = dict(graph.adjacency())
    tails = np.repeat([index[qubit] for qubit in rows], [len(row) for row in rows.values()])
    heads = np.fromiter(map(index.__getitem__, chain.from_iterable(rows.values())), np.int64, len(tails))
    couplers = Graph.from_edges(len(qubits), tails[tails < heads], heads[tails < heads])
    lattice = lattice_of(graph.graph, qubits, couplers)
    topology = graph.graph["family"] if lattice else "custom"
    name = f"{topology[0].upper()}{graph.graph['rows']}" if lattice else "custom graph"
    return Target(
        name, topology, _RANGES.get(topology, Ranges()), CONTROL_NOISE, graph, tuple(qubits), couplers, lattice
    )


def _from_properties(properties: Any, origin: str) -> Target:
    try:
        target = _from_graph(_working_graph(properties))
        ranges = _stated_ranges(properties, target)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{origin} does not describe a chip: {f'{error} is missing' if isinstance(error, KeyError) else error}",
            hint="give it the form of DWaveSampler().properties: qubits, couplers and, if known, topology and ranges",
        ) from None
    return replace(target, name=str(properties.get("chip_id", target.name)), ranges=ranges)


def _working_graph(properties: Any) -> Any:
    import networkx

    if not isinstance(properties, Mapping):
        raise ValueError("it is not an object of named properties")
    qubits, couplers = list(properties["qubits"]), [(p, q) for p, q in properties["couplers"]]
    if strays := set(chain.from_iterable(couplers)).difference(qubits):
        raise ValueError(f"a coupler ends at {min(strays, key=repr)!r}, which is not among its qubits")
    topology = properties.get("topology", {})
    if topology.get("type") in TOPOLOGIES:
        return _generate(topology["type"], list(topology["shape"]), node_list=qubits, edge_list=couplers)
    graph = networkx.empty_graph(qubits)
    graph.add_edges_from(couplers)
    return graph


def _stated_ranges(properties: Mapping[str, Any], target: Target) -> Ranges:
    def stated(key: str, default: Any) -> Any:
        if properties.get(key) is None:
            return default
        low, high = map(float, properties[key])
        if not -math.inf < low < 0 < high < math.inf:
            raise ValueError(f"{key} must run from a negative number to a positive one")
        return low, high

    usual = target.ranges
    if "per_group_coupling_range" in properties and target.topology != "zephyr":
        raise ValueError("per_group_coupling_range needs the topology and the qubit numbers of a Zephyr chip")
    return Ranges(
        h=stated("h_range", usual.h),
        j=stated("extended_j_range", stated("j_range", usual.j)),
        qubit_sum=stated("per_qubit_coupling_range", usual.qubit_sum),
        group_sum=stated("per_group_coupling_range", usual.group_sum),
    )
