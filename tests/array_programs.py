"""Small array programs whose requirements give presolve and the exact back end something to find."""

import math

import numpy as np

import isingc as ic
from isingc.ir.interpreter import run

MOST_ASSIGNMENTS = 20_000


def every_assignment(program):
    first, counts = program.level_ranges
    total = math.prod(counts.tolist())
    return first[:, None] + np.arange(total) // (np.cumprod(counts) // counts)[:, None] % counts[:, None]


def _declare(model, rng, name):
    size, lo = int(rng.integers(2, 4)), int(rng.integers(-3, 3))
    return [
        lambda: model.bit(name, size + 1),
        lambda: model.bit(name, (size, 3)),
        lambda: model.spin(name, size),
        lambda: model.int(name, lo, lo + int(rng.integers(2, 7)), size),
        lambda: model.int(name, lo, lo + int(rng.integers(4, 25)), 1),
        lambda: model.choice(name, int(rng.integers(3, 6)), size),
        lambda: model.real(name, lo, lo + 1.5, 0.25, 2),
        lambda: model.int(name, rng.integers(-3, 1, size), rng.integers(0, 4, size)),
    ][rng.integers(8)]()


def _value(rng, arrays, depth):
    """A vector."""
    x = arrays[rng.integers(len(arrays))].flatten()
    if depth == 0:
        return x if rng.random() < 0.5 else x[rng.integers(x.size, size=rng.integers(1, 4))]
    a, b = _value(rng, arrays, depth - 1), _value(rng, arrays, int(rng.integers(depth)))
    b, small = b[rng.integers(b.size, size=a.size)], rng.integers(-3, 4, a.size)
    return [
        lambda: a + b,
        lambda: a - b,
        lambda: a * small + 1,
        lambda: rng.integers(-2, 4, (2, a.size)) @ a,
        lambda: a.sum().reshape(1),
        lambda: a * b,
        lambda: abs(a),
        lambda: ic.maximum(a, b),
        lambda: ic.min(a).reshape(1),
        lambda: a % 3,
        lambda: a // 2,
        lambda: (a == small) + (b != 1),
        lambda: (a >= b) * 2,
        lambda: ic.const(rng.integers(-4, 5, 4))[ic.clip(a // 1, 0, 3)],
        lambda: b[ic.clip(a // 1, 0, b.size - 1)],
        lambda: ic.argmax(a).reshape(1),
        lambda: ic.tanh(a / 2, levels=4),
    ][rng.integers(17)]()


def _require(model, rng, arrays, witness):
    """Most requirements are made to hold at `witness`, so that few programs are infeasible."""

    def at_witness(value):
        probe = model.fix({})
        probe.output("probe", value)
        return np.round(probe.evaluate(witness)["probe"], 9) if rng.random() < 0.93 else rng.integers(-2, 5)

    x, kind = arrays[rng.integers(len(arrays))], rng.integers(10)
    value = _value(rng, arrays, int(rng.integers(3)))
    if kind == 0 and x.ndim == 2:
        model.require(x.sum(1) == 1)
        if rng.random() < 0.5:
            model.require(x.sum(0) <= 1)
    elif kind == 1 and x.ndim == 1:
        model.require(ic.all_different(x))
    elif kind == 2:
        model.require(value != at_witness(value) + rng.integers(1, 3))
    elif kind == 3:
        other = _value(rng, arrays, 0)[0]
        model.require((value <= at_witness(value)) | (other == at_witness(other)))
    elif kind == 9:
        total = x.flatten()[: rng.integers(2, 4)].sum() + int(rng.choice([-4, -2, 1, 3])) * value[0]
        model.require(total == at_witness(total))
    elif kind in (4, 5):
        gap = x.flatten()[0] - value[0]
        model.require(gap == at_witness(gap))
    else:
        bound = at_witness(value)
        model.require([value <= bound, value >= bound, value == bound][kind % 3])


def random_model(seed):
    """With few enough assignments to list them all."""
    rng = np.random.default_rng(seed)
    while True:
        model = ic.Model()
        arrays = [_declare(model, rng, name) for name in "xyz"[: rng.integers(1, 4)]]
        program = model.program
        if math.prod(program.level_ranges[1].tolist()) <= MOST_ASSIGNMENTS:
            break
    levels = program.random_levels(rng, 1)[:, 0]
    witness = {v.name: v.at(levels[program.spans[v.name]]).plain().reshape(v.shape) for v in program.variables}
    for x, name in zip(arrays, "xyz", strict=False):
        if x.ndim == 2:
            witness[name] = np.eye(3, dtype=int)[rng.permutation(3)[: len(x)]]
            if rng.random() < 0.7:
                model.require(x.sum(1) == 1)
    for _ in range(rng.integers(1, 4)):
        _require(model, rng, arrays, witness)
    if rng.random() < 0.3:
        model.output("seen", _value(rng, arrays, 1))
    if rng.random() < 0.85:
        value = _value(rng, arrays, int(rng.integers(3)))
        (model.minimize if rng.random() < 0.5 else model.maximize)(value @ rng.integers(-5, 6, value.size))
    return model.fix({"y": witness["y"]}) if len(arrays) > 1 and rng.random() < 0.1 else model


def feasible_assignments(program):
    """Their levels, and what the interpreter makes of them."""
    levels = every_assignment(program)
    levels = levels[:, run(program, levels).feasible]
    return levels, run(program, levels) if levels.shape[1] else None
