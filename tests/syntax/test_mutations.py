"""Seeded damage to programs and data files. Only IsingcError may escape, and it must say where."""

import inspect
import random
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import isingc as ic
from isingc.ir.solution import solutions
from isingc.model.builtins import BUILTINS

EXAMPLES = Path(__file__).parents[2] / "examples"

ATOMS = [
    "0",
    "1",
    "-1",
    "2",
    "0.5",
    "1e300",
    "10**30",
    "10**400",
    "1e-400",
    "[]",
    "[[]]",
    "[1, 0]",
    "[[1, 2], [3, 4]]",
    "None",
    '"s"',
]
ATOMS += [
    "range(0)",
    "range(3)",
    "(1, [2])",
    "b",
    "s",
    "k",
    "r",
    "b[0]",
    "k[0]",
    "tanh(r)",
    "tanh(2)",
    "f",
    "zeros([0, 2])",
]
SOUND_ATOMS = ["b", "s", "k", "r", "b[0]", "k[1]", "1", "2", "[1, 0]"]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "@", "==", "<", ">=", "and", "or"]
WORDS = [*ATOMS, *OPERATORS, *BUILTINS, *"()[]{},:.=\n", "for", "in", "if", "else", "return", "var", "é", "\0"]
PRELUDE = "var b: bit[2]\nvar s: spin[2, 2]\nvar k: choice(2)[2]\nvar r: real(-1, 1, 0.5)\ncell f(a) { return a, 1 }\n"


def accepted(text, file="m.qnn"):
    """The model, if it can be parsed, printed and run."""
    try:
        model = ic.parse(text, file=file)
        model.ir()
        solutions(model.program, model.program.random_levels(np.random.default_rng(0), 2))
    except ic.IsingcError as error:
        assert error.loc and error.loc.file != __file__, text
        return None
    except Exception as error:
        error.add_note(text)
        raise
    return model


def mutated(parts, spares, rng):
    parts = list(parts)
    for _ in range(rng.choice([1, 1, 2, 4])):
        place = rng.randrange(len(parts))
        parts[place : place + rng.randrange(2)] = rng.choice([[], [rng.choice(spares)], [rng.choice(parts)]])
    return parts


def arities(function):
    parameters = inspect.signature(BUILTINS.get(function, len)).parameters.values()
    return [len(parameters), sum(parameter.default is parameter.empty for parameter in parameters)]


def expression(rng, depth):
    if not depth:
        return rng.choice(rng.choice([ATOMS, SOUND_ATOMS, SOUND_ATOMS]))
    a, b, c = expression(rng, depth - 1), expression(rng, rng.randrange(depth)), expression(rng, 0)
    function = rng.choice([*BUILTINS, "len", "range", "f"])
    calls = [
        f"{function}({', '.join([a, b, c][:count])})" for count in rng.choice([[1, 2, 3], *[arities(function)] * 9])
    ]
    indexes = [f"({a})[{key}]" for key in (b, f"{b}:{c}", f":, {b}", f"..., {b}, {c}")]
    others = [f"[{a}, {b}]", f"(-{a})", f"(not {a})", f"({a}).T", f"({a}).shape", f"[{a} for i in {b} if {c}]"]
    return rng.choice([f"({a} {rng.choice(OPERATORS)} {b})", *map(rng.choice, (calls, calls, indexes, others))])


def statement(rng):
    a, b = expression(rng, rng.choice([1, 1, 2, 3])), expression(rng, rng.randint(0, 1))
    forms = [f"output y = {a}", f"minimize sum({a})", f"require {a}", f"require {a} >= {b}", f"prefer {b} > 0 else {a}"]
    forms += [f"y = s\ny[{b}] = {a}\noutput y", f"var v: int(0, {b})[{a}]", f"for u, v in {a} {{ require u < v }}"]
    return rng.choice(forms)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.qnn")), ids=lambda path: path.stem)
def test_mutated_examples(path):
    rng = random.Random(path.name)
    tokens = re.findall(r'"[^"]*"|[\w.]+|[<>=!+]=|//|[^ ]', re.sub("#.*", "", path.read_text()).strip())
    assert accepted(" ".join(tokens), path)
    for _ in range(80):
        accepted(" ".join(mutated(tokens, WORDS, rng)), path)


def test_well_formed_nonsense():
    rng = random.Random(0)
    assert sum(accepted(PRELUDE + statement(rng)) is not None for _ in range(2000)) > 200


@pytest.mark.filterwarnings("ignore")  # NumPy warns of the odd headers that damage makes
@pytest.mark.parametrize("suffix", [".npy", ".npz", ".safetensors", ".json", ".csv"])
def test_mutated_data(suffix, tmp_path):
    path, data = tmp_path / f"a{suffix}", np.array([[1.5, 2], [3, -4]])
    {
        ".npy": lambda: np.save(path, data),
        ".npz": lambda: np.savez_compressed(path, w=data),
        ".safetensors": lambda: save_file({"w": data}, path),
        ".json": lambda: path.write_text(f'{{"w": {data.tolist()}}}'),
        ".csv": lambda: path.write_text('a;"b"\n1,5;2\n3;-4\n'),
    }[suffix]()
    rng, clean, program = random.Random(suffix), path.read_bytes(), f'output y = load("{path.name}")'
    assert accepted(program, tmp_path / "m.qnn").evaluate({})["y"].tolist() == data.tolist()
    for _ in range(300):
        path.write_bytes(bytes(mutated(clean, b'09e-.,;"[]{}\n\t#\0\xff', rng)))
        accepted(program, tmp_path / "m.qnn")
