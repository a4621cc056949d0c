import itertools

import dimod
import networkx as nx
import numpy as np
import pytest
from dwave.embedding.chain_strength import uniform_torque_compensation
from dwave.system.coupling_groups import coupling_groups
from hypothesis import given, settings
from hypothesis import strategies as st

from isingc.errors import InputError
from isingc.hardware import as_target, embed, range_violations, with_control_noise

BIASES = st.integers(-6, 6) | st.sampled_from([-100, 100, 0.125])


@st.composite
def chained_models(draw):
    """A model, chains that are any trees (with a loop now and then), and a chip that has just their couplers."""
    lengths = draw(st.lists(st.integers(1, 4), min_size=1, max_size=4).filter(lambda lengths: sum(lengths) <= 11))
    chains = {f"v{n}": [(n, k) for k in range(length)] for n, length in enumerate(lengths)}
    chip = nx.empty_graph(itertools.chain(*chains.values()))
    bqm = dimod.BQM(
        {label: draw(BIASES) for label in chains}, {}, draw(BIASES), draw(st.sampled_from(["SPIN", "BINARY"]))
    )
    for chain in chains.values():
        for k in range(1, len(chain)):
            parents = draw(st.lists(st.sampled_from(chain[:k]), min_size=1, max_size=2))
            chip.add_edges_from((chain[k], parent) for parent in parents)
    for u, v in itertools.combinations(chains, 2):
        contacts = st.tuples(st.sampled_from(chains[u]), st.sampled_from(chains[v]))
        chip.add_edges_from(draw(st.lists(contacts, min_size=1, max_size=3)))
        bqm.add_quadratic(u, v, draw(BIASES))
    return bqm, chip, chains


def ground_states(samples):
    lowest = samples.lowest(rtol=0, atol=1e-9)
    return {frozenset(state.items()) for state in lowest.change_vartype("BINARY").samples()}


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(chained_models())
def test_physical_ground_states_are_the_logical_ones(case):
    bqm, chip, chains = case
    embedding = embed(bqm, chip, chains=chains)
    physical = dimod.ExactSolver().sample(embedding.bqm)
    lowest = embedding.unembed(physical.lowest(rtol=0, atol=1e-9))
    assert not lowest.record.chain_break_fraction.any()
    assert {frozenset(state.items()) for state in lowest.samples()} == ground_states(dimod.ExactSolver().sample(bqm))
    every = embedding.unembed(physical).record
    whole = every.chain_break_fraction == 0
    assert np.allclose(physical.record.energy[whole], embedding.scale * every.energy[whole])
    assert range_violations(embedding.bqm, chip) == []


@pytest.fixture
def tug_of_war():
    """Two pinned spins pull the ends of a chain apart with a force of 3 each."""
    bqm = dimod.BQM({"left": -20, "right": 20}, {("left", "x"): -3, ("x", "right"): -3}, 0, "SPIN")
    return bqm, nx.path_graph(4), {"left": [0], "x": [1, 2], "right": [3]}


@pytest.mark.parametrize(("strength", "holds"), [("proved", True), (3.01, True), (2.99, False)])
def test_the_bound_is_tight_and_the_report_knows(tug_of_war, strength, holds):
    bqm, chip, chains = tug_of_war
    embedding = embed(bqm, chip, chains=chains, chain_strength=strength)
    best = dimod.ExactSolver().sample(embedding.bqm).first.sample
    assert (best[1] == best[2]) == holds
    assert embedding.report.max_chain_coupling < 3.2
    assert embedding.report.unproved_chains == (not holds)
    assert ("wrong answer" not in str(embedding.report)) == holds


def test_torque_compensation_is_oceans_in_either_vartype(model_of):
    bqm = model_of(nx.complete_graph(6))
    for model in (bqm, bqm.change_vartype("BINARY", inplace=False)):
        report = embed(model, "chimera:2", chain_strength="torque").report
        assert report.max_chain_coupling == pytest.approx(uniform_torque_compensation(bqm))


@pytest.mark.parametrize("chip", ["chimera:4", "pegasus:3", "zephyr:2"])
@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_the_model_is_scaled_until_one_range_is_full(chip, size, model_of):
    embedding = embed(size * model_of(nx.complete_graph(7)), chip, effort=0.1)
    assert range_violations(embedding.bqm, chip) == []
    assert range_violations(1.001 * embedding.bqm, chip)


@pytest.mark.parametrize(("chip", "limit"), [("pegasus:4", 18), ("zephyr:3", 13)])
def test_summed_couplings_stay_in_range(chip, limit):
    graph = as_target(chip).graph
    hub = max(graph, key=graph.degree)
    bqm = dimod.BQM({}, dict.fromkeys(graph.edges(hub), -1), 0, "SPIN")
    embedding = embed(bqm, chip, chains={qubit: [qubit] for qubit in bqm.variables})
    groups = coupling_groups(graph) if chip.startswith("zephyr") else [graph.edges(hub)]
    sums = [sum(embedding.bqm.quadratic.get(pair, 0) for pair in group) for group in groups]
    assert min(sums) == pytest.approx(-limit)
    assert "sum of" in embedding.report.scale_limit
    assert embedding.report.scale_variable == hub


def test_unembedding_votes(tug_of_war):
    bqm, _, _ = tug_of_war
    embedding = embed(bqm, nx.path_graph(6), chains={"left": [0], "x": [1, 2, 3], "right": [4, 5]})
    samples = embedding.unembed(dimod.SampleSet.from_samples([[1, -1, 1, 1, -1, 1]], "SPIN", energy=0))
    assert samples.first.sample == {"left": 1, "x": 1, "right": 0}
    assert samples.first.energy == -40
    assert samples.first.chain_break_fraction == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="no qubit"):
        embedding.unembed(dimod.SampleSet.from_samples([[1]], "SPIN", energy=0))


def test_control_noise_has_the_stated_size(model_of):
    bqm = model_of(nx.complete_graph(40))
    errors = with_control_noise(bqm, 0.01, 0) - bqm
    assert np.std(list(errors.quadratic.values())) == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize("bias", [np.nan, np.inf])
def test_biases_must_be_finite(bias):
    with pytest.raises(InputError, match="infinite or not a number"):
        embed(dimod.BQM({"a": bias}, {}, 0, "SPIN"), "chimera:1")


@pytest.mark.parametrize("heavy", "abc")
def test_of_equally_small_embeddings_the_one_with_weaker_chains_is_taken(heavy):
    """A triangle on Chimera needs one chain. The variable with a dominant bias needs next to no coupling for it."""
    bqm = dimod.BQM({heavy: 10}, dict.fromkeys(["ab", "bc", "ac"], 1), 0, "SPIN")
    assert len(embed(bqm, "chimera:2").chains[heavy]) == 2
