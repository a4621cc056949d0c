import io
from xml.etree import ElementTree

import networkx as nx
import pytest

from isingc.hardware import embed
from isingc.hardware.drawing import draw


@pytest.mark.parametrize("chip", ["chimera:2", "pegasus:2", "zephyr:1", nx.grid_graph([3, 3, 3])])
def test_every_qubit_is_drawn_and_names_stay_text(chip, model_of):
    embedding = embed(model_of(nx.complete_graph(4)), chip)
    name = r"_<b>$\oops$ & co"
    figure = draw(embedding, {0: name, 1: name})
    idle, used, *_ = figure.axes[0].collections
    assert (len(idle.get_paths()), len(used.get_paths())) == (embedding.report.chip_qubits, embedding.report.qubits)
    count = len(embedding.chains[0]) + len(embedding.chains[1])
    legend = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert legend == [f"{name}  ({count})", f"other  ({embedding.report.qubits - count})"]
    figure.savefig(picture := io.BytesIO(), format="svg")
    assert ElementTree.fromstring(picture.getvalue()).tag.endswith("svg")
