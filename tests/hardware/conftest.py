import dimod
import networkx as nx
import numpy as np
import pytest
from minorminer.utils.diagnostic import verify_embedding

from isingc.hardware.search import strategy


@pytest.fixture(scope="session")
def model_of():
    """A spin glass on a graph."""

    def build(graph, seed=0):
        rng = np.random.default_rng(seed)
        h = {node: float(rng.integers(-3, 4)) for node in graph}
        return dimod.BQM(h, {edge: float(rng.choice([-2, -1, 1, 2])) for edge in graph.edges}, 0, "SPIN")

    return build


@pytest.fixture(scope="session")
def checked():
    """Has Ocean verify an embedding, and returns its report."""

    def check(embedding):
        source = nx.empty_graph(embedding.logical.variables)
        source.add_edges_from(pair for pair, bias in embedding.logical.quadratic.items() if bias)
        verify_embedding(embedding.chains, source, embedding.target.graph)
        assert embedding.report.qubits == sum(map(len, embedding.chains.values()))
        return embedding.report

    return check


@pytest.fixture(scope="session")
def damaged():
    """A copy of a chip without some of its qubits and couplers."""

    def damage(graph, qubits=0.04, couplers=0.01):
        rng, graph = np.random.default_rng(0), graph.copy()
        graph.remove_nodes_from([qubit for qubit in sorted(graph) if rng.random() < qubits])
        graph.remove_edges_from([coupler for coupler in sorted(graph.edges) if rng.random() < couplers])
        return graph

    return damage


@pytest.fixture
def anneal_small_models(monkeypatch):
    """Lets tests reach the annealers with models that take them only a moment."""
    monkeypatch.setattr(strategy, "SMALL_MODEL", 32)
