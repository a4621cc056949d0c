"""Every command, on every kind of model file."""

import json

import dimod
import pytest
from dimod.serialization import coo

import isingc as ic
from isingc.cli import main

PROGRAM = "var x: bit[3]\nrequire 2 * x[0] + 3 * x[1] + 4 * x[2] <= 6\nminimize 1.5 - [3, 4, 5] @ x"
MPS = (
    "NAME\nROWS\n N o\n L c\nCOLUMNS\n M 'MARKER' 'INTORG'\n a o -3 c 2\n b o -4 c 3\n c o -5 c 4\n"
    " M 'MARKER' 'INTEND'\nRHS\n r c 6 o -1.5\nENDATA\n"
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def printed(line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return printed


@pytest.mark.parametrize("name", ["m.isingc", "m.bqm", "m.qubo", "m.ising.json", "m.lp", "m.mps"])
def test_every_command_takes_it(name, run, tmp_path):
    compiled = ic.parse(PROGRAM).compile()
    (tmp_path / name).write_text(MPS) if name == "m.mps" else compiled.save(name)
    report = run(f"compile {name} --embed chimera:2")
    assert report["variables"] == len(compiled.bqm) <= report["embedding"]["qubits"]
    solved = run(f"solve {name} --reads 20")
    assert solved["best"]["objective"] == -6.5
    (tmp_path / "best.json").write_text(json.dumps(solved))
    assert run(f"eval {name} --from best.json")["objective"] == -6.5
    assert run(f"verify {name}")["ok"]
    assert run(f"prove {name}")["best"]["objective"] == -6.5


@pytest.mark.parametrize("name", ["m.isingc", "m.bqm", "m.qubo"])
def test_a_model_passes_through_bit_for_bit(name, run, tmp_path):
    model = ic.parse("var k: choice(4)\nvar x: bit\nrequire few: k + 2 * x <= 3\nminimize k / 3 - sqrt(2) * x * k")
    compiled = model.compile(encodings={"k": "one-hot"}, weights={"few": 77.7})
    compiled.save(name)
    run(f"compile {name} -o out.bqm")
    with (tmp_path / "out.bqm").open("rb") as file:
        again = dimod.BQM.from_file(file)
    assert (again, list(again.variables)) == (compiled.bqm, compiled.labels)
    ground = dimod.ExactSolver().sample(again).truncate(1)
    (tmp_path / "s.json").write_text(json.dumps(ground.to_serializable()))
    assert run(f"decode {name} s.json")["best"]["objective"] == pytest.approx(ground.first.energy)


def test_an_option_compiles_a_saved_model_afresh(run):
    ic.parse("var k: choice(4)\nvar x: bit\nminimize k + x").compile(encodings={"k": "one-hot"}).save("m.isingc")
    sizes = [run(f"compile m.isingc {option}")["variables"] for option in ("", "--encoding k=binary", "--set k=1")]
    assert sizes == [5, 3, 1]


@pytest.mark.parametrize("name", ["m.bqm", "m.qubo"])
def test_spins_and_their_labels(name, tmp_path):
    bqm = dimod.BQM({4: 0.5, 0: -1}, {(0, 4): 2, (4, 9): -0.25}, 0, "SPIN")
    content = bqm.to_file().read() if name == "m.bqm" else coo.dumps(bqm, vartype_header=True).encode()
    (tmp_path / name).write_bytes(content)
    best, ground = ic.load(tmp_path / name).compile().solve(reads=10).best, dimod.ExactSolver().sample(bqm).first
    assert (best.values, best.objective) == (ground.sample, ground.energy)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.qubo", "p qubo 0 2 2 1\n0 0 1\n1 1 1e-3\n", "m.qubo:1: this line announces 3 entries"),
        ("m.qubo", "0 0 1\n0 1 1,5\n", "m.qubo:2: this is not a line"),
        ("m.qubo", "0 0 1e999\n", "NaN or infinity"),
        ("m.qubo", "", "no variables"),
        ("m.bqm", "0 0 1", "damaged"),
        ("m.cqm", "0 0 1", "damaged"),
        ("m.json", "[1, 2]", "does not hold a dimod BQM"),
    ],
)
def test_a_bad_file_is_named(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ic.InputError, match=message):
        ic.load(tmp_path / name)


def test_a_model_of_narrow_integers_keeps_its_scale(run, tmp_path):
    (tmp_path / "m.qnn").write_text("var x: bit[3]\nrequire sum(x) <= 2\nminimize [-0.25, -1.5, -0.75] @ x")
    run("compile m.qnn --bits 8 --no-presolve -o m.isingc")
    loaded = ic.load_compiled("m.isingc")
    best = loaded.decode(dimod.ExactSolver().sample(loaded.bqm).first.sample)
    assert (best.objective, best.energy, best.broken) == (-2.25, -2.25 * loaded.scale, [])
    assert loaded.scale > 1
    assert run("verify m.isingc")["ok"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_bqm_keeps_labels_that_read_alike(version, dtype, tmp_path):
    couplers = {(5, "5"): 2, ("", ("a", 1)): -3, (5, ""): 0.5}
    bqm = dimod.BQM({5: 0.5, "5": -1, "": 0.25, "lone": 1}, couplers, 1.5, "SPIN", dtype=dtype)
    (tmp_path / "m.bqm").write_bytes(bqm.to_file(version=version).read())
    best, ground = ic.load(tmp_path / "m.bqm").prove().best, dimod.ExactSolver().sample(bqm).first
    assert (best.values, best.objective) == (ground.sample, ground.energy)


def test_damage_to_any_coupler_of_a_bqm_is_found(tmp_path):
    content = dimod.generators.ran_r(3, 3, seed=0).to_file().read()
    for place in range(len(content) - 6 * 12, len(content)):  # each end of a coupler has an index and a bias
        damaged = bytearray(content)
        damaged[place] ^= 0x80
        (tmp_path / "m.bqm").write_bytes(damaged)
        with pytest.raises(ic.InputError, match="damaged"):
            ic.load(tmp_path / "m.bqm")


def test_many_variables_are_listed_down_the_page(tmp_path):
    (tmp_path / "m.qubo").write_text("".join(f"{k} {k} {-2 if k in (7, 30) else 1}\n" for k in range(40)))
    header, _, *rows = ic.load(tmp_path / "m.qubo").solve(reads=5).table(1).splitlines()
    assert header.split() == ["solution", "1"]
    assert [row.rsplit(None, 1) for row in rows] == [
        ["objective", "-4"],
        ["7", "1"],
        ["30", "1"],
        ["the other 38", "0"],
    ]


@pytest.mark.parametrize("options", ["", "--no-presolve --bits 12"])
def test_decode_takes_the_model_that_compile_took(options, run, tmp_path):
    (tmp_path / "m.mps").write_text(MPS)
    run(f"compile m.mps -o m.isingc -o m.bqm {options}")
    with (tmp_path / "m.bqm").open("rb") as file:
        samples = dimod.ExactSolver().sample(dimod.BQM.from_file(file))
    (tmp_path / "s.json").write_text(json.dumps(samples.to_serializable()))
    decoded = run(f"decode m.mps s.json {options}")
    assert decoded == run("decode m.isingc s.json")
    assert decoded["best"]["objective"] == -6.5


def test_a_saved_model_is_not_passed_off_as_its_unrounded_original(tmp_path, capsys):
    ic.parse("var n: int(0, 3)\nmaximize quantize(n / 3, 1)").compile().save(tmp_path / "m.isingc")
    assert main(["solve", str(tmp_path / "m.isingc"), "--judge", "original"]) == 2
    assert "cannot drop its roundings" in capsys.readouterr().err
