import dimod
import dwave.graphs
import minorminer
import networkx as nx
import numpy as np
import pytest
from minorminer.busclique import find_clique_embedding

from isingc.clock import Clock
from isingc.errors import EmbeddingError, InputError
from isingc.hardware import as_target, embed
from isingc.hardware.graphs import FREE
from isingc.hardware.ising import Ising
from isingc.hardware.search import tries
from isingc.hardware.search.bounds import obstacle, widest_front
from isingc.hardware.search.floor import Floor
from isingc.hardware.search.ocean import by_minorminer
from isingc.hardware.search.problem import Found, Problem
from isingc.hardware.search.strategy import Strategy
from isingc.hardware.search.tracks import dead_couplers

CHIPS = ["chimera:10", "pegasus:6", "zephyr:4"]
pytestmark = pytest.mark.usefixtures("anneal_small_models")


def overlapping_cliques(count, size=8, step=4):
    return nx.compose_all(nx.complete_graph(range(step * n, step * n + size)) for n in range(count))


def stretched_clique(size):
    """Some edges have a variable in their middle, which hides the clique from a count of degrees."""
    graph = nx.complete_graph(size)
    for u, v in nx.cycle_graph(size).edges:
        graph.remove_edge(u, v)
        nx.add_path(graph, [u, (u, v), v])
    return graph


def problem_of(bqm, chip):
    target = as_target(chip)
    return Problem(Ising.from_bqm(bqm).graph(), target.couplers, target.lattice)


@pytest.mark.parametrize("chip", CHIPS)
def test_takes_fewer_qubits_than_minorminer(chip, model_of, checked):
    graph = overlapping_cliques(4, size=12, step=7)
    report = checked(embed(model_of(graph), chip))
    theirs = minorminer.find_embedding(graph, as_target(chip).graph, random_seed=0)
    assert report.method.startswith("placer")
    assert report.qubits < sum(map(len, theirs.values()))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("size", [9, 12, 24])
def test_never_takes_more_qubits_than_busclique(chip, size, model_of, checked):
    theirs = find_clique_embedding(size, as_target(chip).graph, use_cache=False, seed=0)
    report = checked(embed(model_of(nx.complete_graph(size)), chip, effort=0.1))
    assert report.qubits <= sum(map(len, theirs.values()))


@pytest.mark.parametrize(("chip", "size"), [("chimera:4", 16), ("pegasus:3", 24), ("zephyr:2", 24)])
def test_the_largest_native_clique_fits(chip, size, model_of, checked):
    assert checked(embed(model_of(nx.complete_graph(size)), chip, effort=0.05)).variables == size


@pytest.mark.parametrize(("chip", "size", "qubits"), [("chimera:2", 3, 4), ("chimera:2", 4, 6), ("zephyr:1", 5, 6)])
def test_cliques_that_crash_busclique(chip, size, qubits, model_of, checked):
    assert checked(embed(model_of(nx.complete_graph(size)), chip)).qubits == qubits


def test_a_biclique_becomes_a_crossbar(model_of, checked):
    report = checked(embed(model_of(nx.complete_bipartite_graph(16, 24)), "chimera:8", effort=0.1))
    assert report.chain_lengths == {4: 24, 6: 16}


@pytest.mark.parametrize("chip", CHIPS)
def test_the_placer_works_round_dead_qubits_and_couplers(chip, model_of, checked, damaged):
    report = checked(embed(model_of(overlapping_cliques(8)), damaged(as_target(chip).graph), effort=0.3))
    assert report.method == "placer, shortened"


@pytest.mark.parametrize("chip", CHIPS)
def test_dead_couplers_are_found(chip):
    graph = as_target(chip).graph.copy()
    lattice, index = as_target(chip).lattice, as_target(chip).index
    crossing = next(edge for edge in graph.edges if lattice.axis[index[edge[0]]] != lattice.axis[index[edge[1]]])
    graph.remove_edge(*crossing)
    p, q = map(index.get, crossing)
    assert dead_couplers(as_target(graph).couplers, lattice, Floor.of(lattice)) == {p: [q], q: [p]}


@pytest.mark.parametrize(
    "graph",
    [
        nx.grid_2d_graph(8, 8),
        nx.star_graph(70),
        nx.random_regular_graph(3, 60, seed=0),
        nx.disjoint_union_all([nx.complete_graph(5)] * 8 + [nx.empty_graph(5)]),
    ],
    ids=["grid", "star", "cubic", "pieces"],
)
def test_shapes_unlike_a_network(graph, model_of, checked):
    assert checked(embed(model_of(graph), "pegasus:6", effort=0.2)).qubits < 2 * len(graph)


def test_a_graph_without_a_geometry(model_of, checked):
    chip = nx.relabel_nodes(nx.Graph(as_target("chimera:6").graph.edges), lambda qubit: f"q{qubit}")
    report = checked(embed(model_of(overlapping_cliques(4)), chip, effort=0.2))
    assert (report.topology, report.method) == ("custom", "minorminer, shortened")


@pytest.mark.parametrize("chip", [dwave.graphs.chimera_graph(3, 12), dwave.graphs.chimera_graph(10, 10, 2)])
def test_chips_of_unusual_shape(chip, model_of, checked):
    assert checked(embed(model_of(overlapping_cliques(6, 6, 3)), chip, effort=0.2)).topology == "chimera"


def test_the_shortener_mends_chains_that_do_not_touch(model_of):
    problem = problem_of(model_of(nx.path_graph(3)), "chimera:3")
    owners = np.full(problem.chip.order, FREE)
    owners[[0, 71]] = 0, 1  # in opposite corners, and the third variable has no qubit at all
    assert tries.shortened(problem, owners, "given", 1, 0, Clock()).qubits == 3


def test_minorminer_mends_what_the_placer_nearly_embedded(model_of, checked, monkeypatch):
    def nearly(problem, owners, method, *_):
        if method == "placer":
            owners[owners == 0] = FREE
        return Found(owners, method, is_valid=method != "placer")

    monkeypatch.setattr(tries, "shortened", nearly)
    assert checked(embed(model_of(overlapping_cliques(6)), "chimera:8", effort=0.05)).method == "placer, minorminer"


def test_a_small_model_that_ocean_cannot_fit_goes_to_the_placer(model_of, checked, monkeypatch):
    monkeypatch.setattr(Strategy, "_small", lambda _: [])
    monkeypatch.setattr(Strategy, "_mined", lambda _: [])
    assert checked(embed(model_of(nx.cycle_graph(30)), "chimera:3", effort=0.05)).method == "placer, shortened"


def test_a_start_on_an_island_of_the_chip_is_only_a_failed_try(model_of):
    problem = problem_of(model_of(nx.path_graph(2)), nx.disjoint_union(nx.cycle_graph(4), nx.empty_graph(1)))
    assert by_minorminer(problem, 0, Clock(), initial_chains={0: [4], 1: [0]}) is None


def test_models_without_couplers(checked):
    assert embed(dimod.BQM("SPIN"), "chimera:1").chains == {}
    assert checked(embed(dimod.BQM(dict.fromkeys(range(8), 1), {(0, 1): 0}, 0, "BINARY"), "chimera:1")).qubits == 8


@pytest.mark.parametrize(
    ("graph", "chip", "reason"),
    [
        (nx.empty_graph(9), "chimera:1", "at least 9 qubits"),
        (nx.complete_graph(150), "chimera", "at least 5,550 qubits"),
        (nx.complete_graph(80), "chimera", "too densely coupled"),
        (nx.complete_graph(4), nx.star_graph(5), "at least 6 couplers"),
        (stretched_clique(73), "chimera", "too densely coupled"),
    ],
)
def test_what_plainly_cannot_fit_is_refused_with_the_reason(graph, chip, reason, model_of):
    with pytest.raises(EmbeddingError, match=reason):
        embed(model_of(graph), chip)


@pytest.mark.parametrize("chip", ["chimera:3", "pegasus:3", "zephyr:2"])
def test_the_front_is_as_narrow_as_claimed(chip, model_of):
    """Sweeps the chip as the proof does, and counts the qubits that are open at once."""
    target = as_target(chip)
    axis, line, _, start, span = target.lattice
    side = 2 * int(line.max() + span)
    opens = np.where(axis == 0, start * side - side // 2 + line, line * side + start)
    closes = opens.copy()
    np.maximum.at(closes, target.couplers.tails, opens[target.couplers.heads])
    assert max(((opens <= now) & (now <= closes)).sum() for now in opens) <= widest_front(target.lattice)
    assert obstacle(problem_of(model_of(target.graph), chip)) is None


def test_minorminer_is_not_left_to_fail_slowly_on_a_large_dense_model(model_of, monkeypatch):
    monkeypatch.setattr(Strategy, "_mined", lambda _: pytest.fail("minorminer was asked"))
    with pytest.raises(EmbeddingError, match="as far as the search can tell"):
        embed(model_of(nx.gnp_random_graph(150, 0.15, seed=0)), "chimera", effort=0.05)


def test_a_failed_search_says_so(model_of):
    with pytest.raises(EmbeddingError, match=r"5 variables, 10 couplers.*as far as the search can tell"):
        embed(model_of(nx.complete_graph(5)), nx.grid_2d_graph(4, 4))  # planar


@pytest.mark.parametrize(
    "options",
    [{"seed": -1}, {"seed": 0.5}, {"effort": 0}, {"effort": float("nan")}, {"timeout": 0}, {"chain_strength": -1}],
)
def test_bad_options(options, model_of):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", " ")):
        embed(model_of(nx.path_graph(2)), "chimera:1", **options)


@pytest.mark.parametrize(
    ("cliques", "pieces"),
    [
        ([5, 5], [nx.complete_graph(6)] * 2),
        ([6], [nx.complete_graph(7), nx.path_graph(50)]),
        ([4, 3, 3, 2], [nx.complete_graph(6)] * 2),
    ],
)
def test_a_target_may_be_in_several_pieces(cliques, pieces, model_of, checked):
    model = model_of(nx.disjoint_union_all(map(nx.complete_graph, cliques)))
    assert checked(embed(model, nx.disjoint_union_all(pieces))).qubits == sum(cliques)
