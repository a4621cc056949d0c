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
    def loaded(name, content=None, key=None):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        (tmp_path / "m.qnn").write_text(f"output y = load({name!r}, {key!r})", encoding="utf-8")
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
