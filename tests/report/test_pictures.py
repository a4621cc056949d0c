from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import isingc as ic
from isingc.report.picture import chip_figure

MARKUP = "</td><script>alert(1)</script> <img src=x> $\\frac{$ {{ 7 * 7 }} & --"
SOURCE = f"""# {MARKUP}
var x: bit[5]  # {MARKUP}
cell größe(a) {{
    return [3, -5, 2, 7, 4] @ a >= 2
}}
output y = größe(x)
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = Counter(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    file = tmp_path_factory.mktemp("model") / "a&b.qnn"
    file.write_text(SOURCE, encoding="utf-8")
    return ic.load(file).compile(tables=False).embed("chimera:4")


def test_the_legend_counts_the_qubits_of_each_line_or_cell(embedded):
    def legend(by):
        return [text.get_text() for text in chip_figure(embedded.compiled.report, embedded, by).axes[0].legend_.texts]

    inside = sum(len(chain) for label, chain in embedded.chains.items() if label.startswith("#"))
    assert f"größe  ({inside})" in legend("cell")
    assert f"a&b.qnn:4  return [3, -5, 2, 7, 4] @ a >= 2  ({inside})" in legend("line")


def test_pictures_are_written_repeatably(embedded, tmp_path):
    for name in ("chip.PNG", "chip.svg", "again.svg"):
        embedded.plot(tmp_path / name)
    assert (tmp_path / "chip.PNG").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "chip.svg").read_bytes() == (tmp_path / "again.svg").read_bytes()
    assert not [each for each in ElementTree.parse(tmp_path / "chip.svg").iter() if each.tag.endswith("script")]


def test_a_bad_request_leaves_the_file_alone(embedded, tmp_path):
    (file := tmp_path / "chip.txt").write_text("mine")
    for path, options in ((file, {}), (tmp_path / "chip.png", {"by": "age"}), (tmp_path / "no" / "chip.png", {})):
        with pytest.raises(ic.InputError):
            embedded.plot(path, **options)
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == "mine"


def test_the_page_stands_alone_and_keeps_source_as_text(embedded, tmp_path):
    embedded.html(tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert page.text.count(MARKUP) >= 2 and "Chain lengths" in page.text and "output y = größe(x)" in page.text
    assert not page.tags["script"] and [link[:22] for link in page.links] == ["data:image/png;base64,"]


def test_names_and_notes_stay_text_and_other_python_stays_out(tmp_path):
    model = ic.Model()
    model.minimize(model.bit("<b>x</b>"))
    model.notes.append(MARKUP)
    model.compile().html(tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert "binary: <b>x</b>" in page.text and MARKUP in page.text and not page.tags["b"] and not page.links
    assert "import pytest" not in page.text


def test_the_page_shows_the_source_that_was_compiled(tmp_path):
    (file := tmp_path / "model.qnn").write_text("# a comment\nvar x: bit[2]\n")
    compiled = ic.load(file).compile()
    for change in (lambda: file.write_text("# edited\nvar y: spin\n"), file.unlink):
        change()
        compiled.html(tmp_path / "page.html")
        text = Page(tmp_path / "page.html").text
        assert "var x: bit[2]" in text and "edited" not in text
