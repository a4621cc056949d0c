import dimod
import pytest

import isingc as ic
from isingc.errors import EmbeddingError, InputError
from isingc.hardware import as_target, embed

CHIP = "chimera:2"
LABELS = ["a", "é[0]", 3, ("x", (1, 2)), "3"]


@pytest.fixture
def saved(tmp_path):
    embedding = embed(
        dimod.generators.ran_r(3, (LABELS, [(u, v) for u in LABELS for v in LABELS if u != v]), seed=0), CHIP
    )
    embedding.save(tmp_path / "chains.json")
    return embedding, tmp_path / "chains.json"


def test_a_saved_embedding_gives_the_same_physical_model(saved):
    embedding, path = saved
    again = embed(embedding.logical, CHIP, chains=path)
    assert (again.chains, again.bqm, again.report.method) == (embedding.chains, embedding.bqm, "reused")


def test_it_serves_a_model_with_other_biases_and_fewer_variables(saved):
    embedding, path = saved
    assert embed(dimod.BQM({}, {("a", 3): 5}, 0, "BINARY"), CHIP, chains=path).chains[3] == embedding.chains[3]


def test_it_is_checked_against_the_model_and_the_chip(saved):
    embedding, path = saved
    with pytest.raises(EmbeddingError, match="'new' has no chain"):
        embed(embedding.logical + dimod.BQM({"new": 1}, {}, 0, "SPIN"), CHIP, chains=path)
    chip = as_target(CHIP).graph.copy()
    chip.remove_edges_from([(p, q) for p in embedding.chains["a"] for q in embedding.chains[3]])
    with pytest.raises(EmbeddingError, match="no coupler joins"):
        embed(embedding.logical, chip, chains=path)
    chip.remove_node(embedding.chains["a"][0])
    with pytest.raises(EmbeddingError, match="missing or dead"):
        embed(embedding.logical, chip, chains=path)


def test_another_chip_is_named_as_the_cause(saved):
    embedding, path = saved
    with pytest.raises(EmbeddingError, match="saved for C2"):
        embed(embedding.logical, "pegasus:3", chains=path)


@pytest.mark.parametrize(
    ("chains", "message"), [({"a": [0, 1], "b": [4]}, "not connected"), ({"a": [0], "b": [0]}, "share")]
)
def test_bad_chains(chains, message):
    with pytest.raises(EmbeddingError, match=message):
        embed(dimod.BQM({}, {"ab": 1}, 0, "SPIN"), CHIP, chains=chains)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ('"chains": [', '"chains": [7, ', "damaged"),
        ("isingc", "x", "not a saved"),
    ],
)
def test_bad_files(saved, old, new, message):
    embedding, path = saved
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        embed(embedding.logical, CHIP, chains=path)


def test_labels_that_json_would_change_are_refused_and_the_old_file_stays(saved):
    _, path = saved
    before = path.read_text()
    with pytest.raises(InputError, match="labels must be"):
        embed(dimod.BQM({frozenset("a"): 1}, {}, 0, "SPIN"), CHIP).save(path)
    assert path.read_text() == before


def test_it_survives_comments_added_to_the_source(tmp_path):
    lines = [
        "var x: bit[5]",
        "require [3, 5, 7, 4, 2] @ x <= 11",
        "require [2, 7, 1, 8, 3] @ x >= 6",
        "minimize sum(x)",
    ]
    before, after = (ic.parse(joint.join(lines)).compile(tables=False) for joint in ("\n", "\n# a comment\n"))
    assert before.labels != after.labels
    embedding = before.embed("chimera:4")
    embedding.save(tmp_path / "chains.json")
    assert after.embed("chimera:4", chains=tmp_path / "chains.json").bqm == embedding.bqm
