import itertools

import networkx as nx
import numpy as np
import pytest
from minorminer.utils.diagnostic import verify_embedding

from isingc.errors import EmbeddingError
from isingc.hardware import as_target, embed, range_violations
from isingc.hardware.graphs import Graph
from isingc.hardware.packing import cover_with_cliques
from isingc.hardware.tiles import Tiles


def assert_disjoint_embeddings(copies, graphs, target):
    for chains, graph in zip(copies, graphs, strict=True):
        verify_embedding(chains, graph, target.graph)
    qubits = [qubit for chains in copies for chain in chains.values() for qubit in chain]
    assert len(qubits) == len(set(qubits))
    return len(qubits) / len(target.qubits)


@pytest.mark.parametrize("name", ["chimera:6", "pegasus:6", "zephyr:4"])
@pytest.mark.parametrize("is_damaged", [False, True])
def test_copies_fill_most_of_a_chip(name, is_damaged, model_of, damaged):
    graph, target = nx.wheel_graph(7), as_target(name)
    target = as_target(damaged(target.graph)) if is_damaged else target
    embedding = embed(model_of(graph), target)
    copies = embedding.pack()
    assert assert_disjoint_embeddings(copies, [graph] * len(copies), target) > 0.65
    assert copies == embedding.pack() and len(embedding.pack(most=3)) == 3


def test_one_shape_is_stamped_without_any_search(model_of, monkeypatch):
    embedding = embed(model_of(nx.complete_graph(4)), "chimera:4")
    monkeypatch.delattr("minorminer.find_embedding")
    assert len(embedding.pack(effort=0)) >= 16


def test_a_chip_without_a_geometry_is_filled_too(model_of):
    graph, target = nx.cycle_graph(4), as_target(nx.grid_2d_graph(6, 6))
    copies = embed(model_of(graph), target).pack()
    assert assert_disjoint_embeddings(copies, [graph] * len(copies), target) > 0.5


@pytest.mark.parametrize("name", ["chimera:1", "chimera:8", "pegasus:2", "pegasus:8", "zephyr:5"])
def test_cliques_avoid_dead_qubits_and_couplers(name, damaged):
    target = as_target(damaged(as_target(name).graph))
    cliques = [clique.label(range(clique.owners.max() + 1), target) for clique in cover_with_cliques(target)]
    assert assert_disjoint_embeddings(cliques, [nx.complete_graph(len(each)) for each in cliques], target) > 0.35


def test_a_chip_without_couplers_holds_no_clique():
    with pytest.raises(EmbeddingError, match="too few couplers"):
        cover_with_cliques(as_target(nx.empty_graph(5)))


@pytest.mark.parametrize("name", ["chimera:4", "pegasus:4", "zephyr:3"])
def test_each_tile_has_its_own_scale_and_keeps_its_energies(name):
    target, rng, size = as_target(name), np.random.default_rng(0), 9
    cliques = cover_with_cliques(target, size)[:2]
    tiles = Tiles(target, cliques, [Graph.complete(size)] * 2)
    h, j = (np.outer([1, 1000], rng.normal(size=count)).ravel() for count in (size, 36))
    programme = tiles.programme(h / 4, j, np.ones(2))
    physical = programme.model.to_bqm([target.qubits[number] for number in tiles.layout.qubits])
    assert not range_violations(physical, target)
    assert 300 < programme.scales[0] / programme.scales[1] < 3000

    spins = np.tile(np.array(list(itertools.product([-1, 1], repeat=size)), np.int8), 2)
    on_chains = spins[:, tiles.layout.owners]
    logical = spins @ (h / 4 * programme.scales.repeat(size))
    logical += spins[:, tiles.first] * spins[:, tiles.second] @ (j * programme.scales.repeat(36))
    assert np.ptp(physical.energies((on_chains, list(physical.variables))) - logical) < 1e-9
    bits, is_broken = tiles.unembed(programme, (on_chains > 0).astype(np.int8))
    assert (bits == (spins > 0)).all() and not is_broken.any()
