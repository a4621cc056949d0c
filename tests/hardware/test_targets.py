import json
import warnings

import dwave.graphs
import networkx as nx
import pytest

from isingc.errors import InputError, LimitError
from isingc.hardware import as_target, embed


@pytest.fixture(scope="module")
def properties(damaged):
    graph = damaged(dwave.graphs.zephyr_graph(2))
    return {
        "chip_id": "Test_chip",
        "topology": {"type": "zephyr", "shape": [2, 4]},
        "qubits": list(graph),
        "couplers": [list(coupler) for coupler in graph.edges],
        "h_range": [-3, 3],
        "extended_j_range": [-1.5, 1],
    }


def test_a_properties_file(properties, tmp_path, model_of, checked):
    path = tmp_path / "chip.json"
    path.write_text(json.dumps(properties, indent=1), encoding="utf-8-sig", newline="\r\n")
    embedding = embed(model_of(nx.complete_graph(8)), path)
    assert (checked(embedding).target, embedding.report.chip_qubits) == ("Test_chip", len(properties["qubits"]))
    assert (embedding.target.ranges.h, embedding.target.ranges.j) == ((-3, 3), (-1.5, 1))
    assert embedding.target.flawless is as_target("zephyr:2")


def test_a_structured_sampler_accepts_the_physical_model(model_of):
    from dwave.system.testing import MockDWaveSampler

    sampler = MockDWaveSampler(topology_type="pegasus", topology_shape=[3], broken_nodes=[40, 41])
    embedding = embed(model_of(nx.complete_graph(6)), sampler)
    assert embedding.report.chip_qubits == len(sampler.nodelist) < len(as_target("pegasus:3").qubits)
    assert set(embedding.unembed(sampler.sample(embedding.bqm)).variables) == set(range(6))


@pytest.mark.parametrize(
    ("family", "size", "options"),
    [
        ("chimera", 5, {}),
        ("chimera", 5, {"coordinates": True}),
        ("pegasus", 4, {}),
        ("pegasus", 4, {"coordinates": True}),
        ("pegasus", 4, {"nice_coordinates": True}),
        ("zephyr", 2, {}),
        ("zephyr", 2, {"coordinates": True}),
    ],
)
@pytest.mark.usefixtures("anneal_small_models")
def test_dwave_networkx_graphs(family, size, options, model_of, checked):
    with warnings.catch_warnings(action="ignore"):
        graph = getattr(pytest.importorskip("dwave_networkx"), f"{family}_graph")(size, **options)
    report = checked(embed(model_of(nx.circulant_graph(18, range(1, 5))), graph, effort=0.05))
    assert (report.topology, report.method) == (family, "placer, shortened")


@pytest.mark.parametrize("chip", ["chimera:3", "pegasus:3", "zephyr:3"])
def test_one_dead_coupler_makes_a_chip_flawed(chip):
    graph = as_target(chip).graph.copy()
    assert (whole := as_target(graph)).flawless is whole
    graph.remove_edge(*next(iter(graph.edges)))
    assert as_target(graph).flawless is as_target(chip)


def test_a_relabelled_chip_loses_its_geometry():
    graph = nx.relabel_nodes(dwave.graphs.chimera_graph(2), lambda qubit: 7 * qubit % 32)
    assert as_target(graph).topology == "custom"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"couplers": [[0, 10**6]]}, "not among its qubits"),
        ({"qubits": None}, "does not describe a chip"),
        ({"h_range": [1, 2]}, "h_range must run"),
        ({"topology": {"type": "zephyr"}}, "'shape' is missing"),
    ],
)
def test_bad_properties(properties, change, message):
    with pytest.raises(InputError, match=message):
        as_target(properties | change)


def test_bad_targets(tmp_path):
    (tmp_path / "cut.json").write_text('{\n"qubits": [1,')
    for target, message in [("pegasos", "neither a chip"), ("pegasus:1", "no qubits"), (tmp_path / "cut.json", ":2:")]:
        with pytest.raises(InputError, match=message):
            as_target(target)
    with pytest.raises(LimitError):
        as_target("zephyr:9999")
