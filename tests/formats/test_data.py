"""`load`, on each kind of data file."""

import io
import zipfile

import numpy as np
import pytest
from safetensors.numpy import save_file

import isingc as ic

TABLE = [[1.5, -2, 3000], [4, 0.1, 6]]


@pytest.fixture
def load(tmp_path):
    def loaded(name, content=None, key=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        keywords = "".join(f", {option}={value!r}" for option, value in options.items())
        (tmp_path / "m.qnn").write_text(f"output y = load({name!r}, {key!r}{keywords})", encoding="utf-8")
        return np.asarray(ic.load(tmp_path / "m.qnn").evaluate({})["y"]).tolist()

    return loaded


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f4"])
def test_a_float_stands_for_its_shortest_decimal(dtype, load, tmp_path):
    np.save(tmp_path / "données.npy", np.asfortranarray(TABLE, dtype))
    assert load("données.npy") == TABLE


def test_arrays_by_key(load, tmp_path):
    arrays = {"W": np.float32(TABLE), "b": np.array([True, False])}
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    save_file(arrays, tmp_path / "a.safetensors")
    (tmp_path / "a.json").write_text(f'\ufeff{{"W": {TABLE},\r\n"b": [true, false]}}', encoding="utf-8")
    for name in ("a.npz", "a.safetensors", "a.json"):
        assert (load(name, key="W"), load(name, key="b")) == (TABLE, [1, 0])
        for key in (None, "V"):
            with pytest.raises(ic.InputError, match=r"m\.qnn:1:12: (.|\n)*its keys are: W, b"):
                load(name, key=key)


def test_json_records_and_large_integers(load):
    assert load("a.json", '[{"w": 1, "name": "a"}, {"w": 2.5, "name": "b"}]', "w") == [1, 2.5]
    assert load("a.json", f"[{2**70 + 1}, 1]") == [2**70 + 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3000\n4,0.1,6",
        "\ufeffa,b,c\r\n1.5, -2, 3e3\r\n\r\n,,\r\n+4,.1,6.0\r\n",
        "a;b;c\n1,5;-2;3000\n4;0,1;6\n",
        "a;b;c\n1.5;-2;3000\n4;0.1;6\n",
        "sep=;\n1,5;\N{MINUS SIGN}2;3000\n4;0,1;6\n",
        "a\tb\tc\n1.5\t-2\t3000\n4\t0.1\t6\n",
        '"a, in kg","b; net","c"\n"1.5","-2","3000"\n"4","0.1","6"\n',
        "My table,,,\n,,,\n,a,b,c\n,1.5,-2,3000\n,4,0.1,6\n",
        "# a,b,c\n1.5,-2,3000,\n4,0.1,6,\n",
        ",a,b,c\n0,1.5,-2,3000\n1,4,0.1,6\n",
        ",0,1,2\n0,1.5,-2,3000\n1,4,0.1,6\n",
        "town,a,b,c\nAyr,1.5,-2,3000\nÅs,4,0.1,6\n",
    ],
)
def test_csv_as_people_save_it(text, load):
    assert load("a.CSV", text) == TABLE


def test_csv_vectors_and_columns(load):
    assert load("a.csv", "w\n1\n2\n") == load("a.csv", "1,2\n") == [1, 2]
    assert load("a.csv", "name,Größe,note\nx,1,\ny,2,fine\n", "größe") == [1, 2]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("item,w\n# 2 pencil,4\nrope,6\ntent,3\n", [4, 6, 3]),
        ("item,w\n#2 pencil,4\n# bought in May, 2024, twice\nNA,6\ntent,3\n", [4, 6, 3]),
        ("# made on May 3, 2024\nitem,w\nrope,6\n,\ntent,3\n,\n", [6, 3]),
        ("a,b\n# 7,8\n# note, 3\n1,2\n5,1\n", [[1, 2], [5, 1]]),
        ("u,v\n0,1\n", [[0, 1]]),
        ("a,b\n0,0\n0,1\n1,0\n1,1\n", [[0, 0], [0, 1], [1, 0], [1, 1]]),
        ("w\n1\n2\n3\n\n\n", [1, 2, 3]),
        ("10\n20\n30", [10, 20, 30]),
        ("item,w,v\na,10,60\nb,20,100\nc,30,120\n", [[10, 60], [20, 100], [30, 120]]),
        ("w\r\r\n4\r\r\n7\r\r\n", [4, 7]),
        (",2021,2022\nrope,6,7\n", [[6, 7]]),
        ("sep=;\nw\n1,5\n2,5\n", [1.5, 2.5]),
        ("1.5e+00  2\n3 4\n", [[1.5, 2], [3, 4]]),
        (f"{2**70 + 1},1\n", [2**70 + 1, 1]),
    ],
)
def test_no_row_of_a_clear_table_is_lost(text, values, load):
    assert load("a.csv", text) == values


@pytest.mark.parametrize(
    ("text", "line", "readings"),
    [
        (
            "0,1,2\n5,7,9\n2,4,6\n",
            1,
            {"header=True": [[5, 7, 9], [2, 4, 6]], "header=False": [[0, 1, 2], [5, 7, 9], [2, 4, 6]]},
        ),
        ("2021,2022\n5,7\n", 1, {"header=True": [[5, 7]], "header=False": [[2021, 2022], [5, 7]]}),
        ("a,b\n1,2\n3,5\n,\n", 4, {"gaps=True": [[1, 2], [3, 5]]}),
        ("0\n5\n7\n", 1, {"header=True": [5, 7], "header=False": [0, 5, 7]}),
        ("item,2021\nrope,6\ntent,3\n", 1, {"header=True": [6, 3], "header=False": [2021, 6, 3]}),
        ('w\n4.0\n""\n6.0\n', 3, {"gaps=True": [4, 6]}),
        ('w\n4.0\n6.0\n""\n', 4, {"gaps=True": [4, 6]}),
        ("w\n4\n\n6\n", 3, {"gaps=True": [4, 6]}),
        ("a,b\n,\n1,2\n3,4\n", 2, {"gaps=True": [[1, 2], [3, 4]]}),
        ("item;w\ntent;4\nrope;6\nSumme;10\n", 4, {"footer=1": [4, 6], "footer=0": [4, 6, 10]}),
        ("item,w\ntent,4\nrope,6\n,10\n", 4, {"footer=1": [4, 6], "footer=0": [4, 6, 10]}),
        ("item,w\ntent,4\n,4\n", 3, {"footer=1": [4], "footer=0": [4, 4]}),
        ("item,w\n合計,3\ntent,1\nrope,2\n", 2, {"footer=0": [3, 1, 2]}),
        ("item,w\na,10.33\nb,20.33\nc,30.33\nTotaal,61.00\n", 5, {"footer=1": [10.33, 20.33, 30.33]}),
        ("item,w,p\na,1,2\nb,2,3\nc,4,4\nYhteensä,7,3\n", 5, {"footer=1": [[1, 2], [2, 3], [4, 4]]}),
        ("Ware,w\na,4\nb,6\nTeil 1,10\nc,2\nTeil 2,2\nGesamt,12\n", 4, {"footer=0": [4, 6, 10, 2, 2, 12]}),
        ("w\n4\n6\n10\n", 4, {"footer=1": [4, 6], "footer=0": [4, 6, 10]}),
        ("1,200\n3,400\n", 1, {'sep=","': [[1, 200], [3, 400]], 'thousands=","': [1200, 3400]}),
        ("1 200\n3 400\n", 1, {'sep=" "': [[1, 200], [3, 400]], 'thousands=" "': [1200, 3400]}),
        ("1,05\n3,4\n", 1, {'sep=","': [[1, 5], [3, 4]], 'decimal=","': [1.05, 3.4]}),
        ("w\n1,5\n2,5\n", 1, {'decimal=","': [1.5, 2.5]}),
        ("1.234;5\n", 1, {'decimal="."': [1.234, 5], 'thousands="."': [1234, 5]}),
        ("Stock\nw\n4\n7\n", 2, {"skip=1": [4, 7]}),
        ("id,w\nA1,4\n17,6\n", 2, {"index=True": [4, 6]}),
    ],
)
def test_an_ambiguous_table_names_the_options_that_settle_it(text, line, readings, load):
    with pytest.raises(ic.InputError, match=rf"a\.csv:{line}: ") as refusal:
        load("a.csv", text)
    for option, values in readings.items():
        assert option in refusal.value.hint
        assert load("a.csv", **eval(f"dict({option})")) == values


def test_a_total_is_noticed_whichever_column_is_loaded(load):
    with pytest.raises(ic.InputError, match="sum of the other rows"):
        load("a.csv", "w,item,v\n4,tent,1\n6,rope,2\n10,Итого,3\n", "v")


def test_options_of_load(load):
    assert load("a.csv", "item,w\n# rope,6\ntent,3\n", comments=True) == [3]
    assert (load("a.csv", "0,1\n", ndim=2), load("a.csv", "u,v\n0,1\n", ndim=1)) == ([[0, 1]], [0, 1])
    assert load("a.csv", "0,1\n5,7\n2,4\n", "1") == [7, 4]
    for options, message in ({"heder": 1}, "no option `heder`"), ({"skip": -1}, "lines"), ({"header": "no"}, "True"):
        with pytest.raises(ic.InputError, match=message):
            load("a.csv", **options)
    with pytest.raises(ic.InputError, match="an option for tables"):
        load("a.json", "[1]", header=True)


def test_a_loop_over_a_table_of_one_edge(tmp_path):
    (tmp_path / "edges.csv").write_text("u,v\n0,1\n")
    text = 'var x: bit[2]\nfor u, v in load("edges.csv") { require x[u] != x[v] }'
    model = ic.parse(text, file=tmp_path / "m.qnn")
    assert [model.evaluate({"x": [1, other]}).feasible for other in (0, 1)] == [True, False]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "1,2\n3\n", r"a\.csv:2: this row has 1 cells"),
        ("a.csv", "w\n1,5\n2,5\n", r"a\.csv:1: (.|\n)*decimal commas"),
        ("a.csv", "1,2\n\n3,NaN\n", r"a\.csv:3: column 2 holds 'NaN'"),
        ("a.csv", "NaN,NaN\n1,2\n", r"a\.csv:1: column 1 holds 'NaN'"),
        ("a.csv", "1O\n2\n", r"a\.csv:1: column 1 holds '1O'"),
        ("a.csv", "1\n#DIV/0!\n2\n", r"a\.csv:2: column 1 holds '#DIV/0!'"),
        ("a.csv", ",1,2\n3,4,5\n", r"a\.csv:1: column 1 is empty"),
        ("a.csv", "1,234;5\n6;7\n", r"a\.csv:1: `1,234` is ambiguous"),
        ("a.csv", "0,5;1.234\n6;7\n", r"a\.csv:1: `1.234` is ambiguous"),
        ("a.csv", '"1,234",5\n6,7\n', r"a\.csv:1: `1,234` is ambiguous"),
        ("a.csv", "item,w\ntent,2\nrope,1\nTotal,3\n", r"a\.csv:4: this looks like a row of totals"),
        ("a.csv", "a,b\n", "holds no numbers"),
        ("a.csv", "1e999\n", "NaN or infinity"),
        ("a.csv", "1,2".encode("utf-16"), "not UTF-8"),
        ("a.json", "[1,\n2,]", r"a\.json:2:\d: this is not JSON"),
        ("a.json", "[1, NaN]", r"a\.json: this data holds NaN"),
        ("a.json", '[1, "2"]', "expected a number"),
        ("a.json", "[[1], [2, 3]]", "one shape"),
        ("a.json", "[]", "empty"),
        ("a.json", '{"w": 1, "w": 2}', "twice"),
        pytest.param("a.json", "[" * 50_000, "cannot read", id="deep"),
        ("a.npy", "1,2", "damaged"),
        ("a.npz", "1,2", "damaged"),
        ("a.safetensors", "1,2", "damaged"),
        ("a.npy", None, "No such file"),
        ("a.pkl", "", "unknown kind of file"),
    ],
)
def test_bad_data_is_named(name, content, message, load):
    with pytest.raises(ic.IsingcError, match=message):
        load(name, content)


def test_pickles_are_never_opened(load, tmp_path):
    class Witness:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    np.save(tmp_path / "a.npy", np.array([Witness()]))
    np.savez(tmp_path / "a.npz", np.array([Witness()]))
    for name in ("a.npy", "a.npz"):
        with pytest.raises(ic.InputError, match="type object"):
            load(name)
    assert not (tmp_path / "unpickled").exists()


def test_an_oversized_array_is_refused_by_its_header(load, tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("w.npy", header.getvalue())
    for name, content in (("a.npy", header.getvalue()), ("a.npz", None)):
        with pytest.raises(ic.LimitError, match=r"m\.qnn:1:12: an array may have at most"):
            load(name, content)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("item,w,price\ntent,4,2\nrope,6,4\nGesamt,10,3\n", 4),
        ("w,v\n1,2\n3,4\n4,6\n", 4),
        ("item,w\ntent,4\nrope,6\ncamp,10\npan,2\npot,5\nkitchen,7\n", 4),
        ("item,w\ntent,4\nrope,6\ncamp,10\npan,2\nkitchen,2\nall,12\n", 4),
    ],
)
def test_totals_beside_means_small_totals_and_subtotals_are_questioned(text, line, load):
    with pytest.raises(ic.InputError, match=rf"a\.csv:{line}: this looks like a row of totals"):
        load("a.csv", text)
    assert len(load("a.csv", footer=0)) == text.count("\n") - 1
