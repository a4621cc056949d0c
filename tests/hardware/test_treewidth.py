import dimod
import networkx as nx

from isingc.hardware.treewidth import elimination_order
from isingc.limits import MAX_EXACT_WIDTH


def test_the_widest_clique_within_the_limit_gets_an_order():
    assert sorted(elimination_order(dimod.generators.ran_r(1, MAX_EXACT_WIDTH + 1, seed=0))) == [
        *range(MAX_EXACT_WIDTH + 1)
    ]
    assert elimination_order(dimod.generators.ran_r(1, MAX_EXACT_WIDTH + 2, seed=0)) is None


def test_a_sparse_but_wide_graph_is_refused_without_the_slow_heuristic(monkeypatch):
    monkeypatch.delattr("dwave.samplers.tree.utilities.min_fill_heuristic")
    edges = nx.random_regular_graph(12, 700, seed=0).edges
    assert elimination_order(dimod.BQM({}, dict.fromkeys(edges, 1), 0, "SPIN")) is None
