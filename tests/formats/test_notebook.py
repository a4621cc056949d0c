import dimod

import isingc as ic

MARKUP = "<script>alert(1)</script>"


def test_tables_show_a_users_text_as_text():
    model = ic.Model()
    x = model.bit(MARKUP, 3)
    model.require(x.sum() <= 1, name=MARKUP)
    model.maximize(x @ [1, 2, 3])
    compiled = model.compile()
    result = compiled.solve(reads=4, raw=True)
    for each in compiled, compiled.report, result, result.best, model.evaluate({MARKUP: [1, 1, 1]}):
        page = each._repr_html_()
        assert page.startswith("<table")
        assert "&lt;script&gt;" in page
        assert "<script" not in page


def test_an_embedding_shows_as_its_picture():
    compiled = ic.parse("var x: bit[3]\nrequire sum(x) == 2").compile()
    for embedding in compiled.embed("chimera:1"), ic.embed(dimod.generators.ran_r(1, 3), "chimera:1"):
        assert embedding._repr_png_().startswith(b"\x89PNG")
        assert "qubits" in embedding.report._repr_html_()
