"""Random programs on arrays. The oracle is Python's own reading of the same text, on NumPy arrays of fractions."""

import itertools
import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

MOST_ASSIGNMENTS = 600
FUNCTIONS = {
    "sum": np.sum,
    "roll": np.roll,
    "abs": np.abs,
    "max": np.max,
    "any": np.any,
    "where": np.where,
    "reshape": np.reshape,
    "relu": lambda x: np.maximum(x, 0),
    "sign": lambda x: np.where(np.asarray(x) >= 0, 1, -1),
    "all_different": lambda x: len(set(x)) == len(x),
}


@dataclass
class ArrayProgram:
    types: dict = field(default_factory=dict)  # by variable: its text
    domains: dict = field(default_factory=dict)  # and every array that it can be
    consts: dict = field(default_factory=dict)
    requirements: list = field(default_factory=list)
    objective: str = ""
    sense: int = 1
    outputs: dict = field(default_factory=dict)

    @property
    def source(self):
        def written(value):
            return f"[{', '.join(map(written, value))}]" if np.ndim(value) else str(value)

        lines = [f"const {name} = {written(value)}" for name, value in self.consts.items()]
        lines += [f"var {name}: {kind}" for name, kind in self.types.items()]
        lines += [f"require {text}" for text in self.requirements]
        lines += [f"output {name} = {text}" for name, text in self.outputs.items()]
        lines += [f"{'minimize' if self.sense > 0 else 'maximize'} {self.objective}"] * bool(self.objective)
        return "\n".join(lines) + "\n"

    def value(self, text, env):
        return eval(text, FUNCTIONS | self.consts | env)

    def truth_table(self):
        """(values, energy) for each feasible assignment."""
        rows, rules = [], [compile(text, "", "eval") for text in self.requirements]
        objective = compile(self.objective or "0", "", "eval")
        for values in itertools.product(*self.domains.values()):
            env = dict(zip(self.domains, values, strict=True))
            if all(np.all(self.value(rule, env)) for rule in rules):
                outputs = {name: self.value(text, env) for name, text in self.outputs.items()}
                rows.append((env | outputs, float(self.sense * self.value(objective, env))))
        return rows


class Generator:
    """Most requirements are made to hold at one planted assignment, so that few programs are infeasible."""

    def __init__(self, rng):
        self.rng, self.program, self.planted = rng, ArrayProgram(), {}
        self.vectors, self.costs = [], []  # texts of vectors of unknowns, and of terms for the objective

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def const(self, value):
        name = f"C{len(self.program.consts)}"
        self.program.consts[name] = value
        return name

    def numbers(self, *shape, may_be_wide=False):
        kinds = [(-3, 4, 1), (0, 10, 1), (1, 30, 1), (-20, 21, 1), (100, 110, 1), (-9, 10, 4)]
        lo, hi, den = self.pick(*kinds, *[(1, 99_999, 100), (-5_000, 5_000, 1)] * may_be_wide)
        values = self.rng.integers(lo, hi, shape) * (self.rng.random(shape) < self.pick(1, 1, 0.6))
        return self.const(values if den == 1 else values.astype(object) * Fraction(1, den))

    def declare(self, kind, values, shape, planted=None):
        name = f"v{len(self.program.types)}"
        arrays = [np.reshape(each, shape) for each in itertools.product(values, repeat=math.prod(shape))]
        self.program.types[name], self.program.domains[name] = f"{kind}{list(shape)}", arrays
        self.planted[name] = self.pick(*arrays) if planted is None else planted
        return name

    def at_planted(self, text, shift=0):
        return self.const(self.program.value(text, self.planted) + shift)

    def require(self, text):
        self.program.requirements.append(text)

    def add_vector(self, room):
        kind, values = self.pick(
            *[("bit", [0, 1])] * 4,
            ("spin", [-1, 1]),
            ("int(0, 3)", range(4)),
            ("int(-2, 2)", range(-2, 3)),
            ("int(0, 6)", range(7)),
            ("real(0, 1, 0.5)", [Fraction(n, 2) for n in range(3)]),
        )
        size = int(math.log(room, len(values)))
        if size >= 2:
            size = int(self.rng.integers(max(2, size - 3), size + 1))
            self.vectors.append((self.declare(kind, values, (size,)), size))

    def add_matrix(self):
        """One-hot rows, a permutation or a matching, written in bits."""
        height, width = self.pick((3, 3), (3, 3), (2, 3), (2, 4), (2, 2))
        x = self.declare("bit", [0, 1], (height, width), np.eye(width, dtype=int)[self.rng.permutation(width)[:height]])
        self.require(f"sum({x}, axis=1) == 1")
        if self.rng.random() < 0.8:
            self.require(f"sum({x}, axis=0) {self.pick('==', '==', '<=') if height == width else '<='} 1")
        if self.rng.random() < 0.3:
            self.require(f"{x}[0, 1] == {self.at_planted(f'{x}[0, 1]')}")
        self.costs.append(f"sum(({x} @ {self.numbers(width, width)}) * roll({x}, 1, 0))")
        self.costs.append(f"sum({self.numbers(height, width)} * {x})")
        self.vectors.append((f"reshape({x}, {height * width})", height * width))

    def add_choices(self):
        count, size = self.pick((3, 3), (4, 4), (4, 3), (3, 2), (5, 2))
        k = self.declare(f"choice({count})", range(count), (size,), self.rng.permutation(count)[:size])
        if self.rng.random() < 0.7:
            self.require(f"all_different({k})")
        if self.rng.random() < 0.3:
            self.require(f"{k}[0] == {self.at_planted(f'{k}[0]')}")
        self.costs.append(f"sum({self.numbers(count, count)}[{k}, roll({k}, 1)])")
        self.vectors.append((f"{self.numbers(count)}[{k}]", size))

    def add_requirement(self):
        x, size = self.pick(*self.vectors)
        half, relation = size // 2, self.pick("<=", "<=", ">=", "==", "==")
        text = self.pick(
            lambda: f"sum({x})",
            lambda: f"sum({x})",
            lambda: f"sum({x}[:{half}]) - sum({x}[{half}:])",
            lambda: f"sum({x}[{half}:])",
            lambda: f"{self.numbers(size, may_be_wide=True)} @ {x}",
            lambda: f"{self.numbers(2, size, may_be_wide=True)} @ {x}",
            lambda: f"{self.const(np.tri(size, dtype=int))} @ {x}",
            lambda: f"{x}[:{half}]",
            lambda: f"{x}[0] - {self.numbers(size - 1)} @ {x}[1:]",
            lambda: f"{x}[1:] + {x}[:-1]",
            lambda: f"sum({x}) - sum({self.pick(*self.vectors)[0]}[:1])",
            lambda: self.scalar(x, size),
        )()
        if self.rng.random() < 0.1:
            self.require(f"{text} != {self.at_planted(text, 1)}")
        else:
            room = {"<=": 1, ">=": -1, "==": 0}[relation] * self.pick(0, 0, 1, 2)
            self.require(f"{text} {relation} {self.at_planted(text, room)}")

    def scalar(self, x, size):
        return self.pick(
            lambda: f"{x} @ {self.numbers(size, size)} @ {x}",
            lambda: f"sum({x} != roll({x}, 1))",
            lambda: f"sum({x} * roll({x}, 1) * {self.numbers(size)})",
            lambda: f"sum(abs({x}[1:] - {x}[:-1]))",
            lambda: f"sum(relu({self.const(self.rng.integers(-2, 3, (2, size)))} @ {x} - 1))",
            lambda: f"{self.numbers(2)} @ sign({self.numbers(2, size, may_be_wide=True)} @ {x} - 1)",
            lambda: f"max({x}[:3] * {self.const(self.rng.integers(-2, 3, min(size, 3)))})",
            lambda: f"sum(where({x} > 0, {self.numbers(size)}, 1))",
        )()


def random_array_program(rng):
    """`rng` is a NumPy generator."""
    make = Generator(rng)
    program = make.program
    make.pick(make.add_matrix, make.add_choices, *[lambda: make.add_vector(make.pick(30, MOST_ASSIGNMENTS))] * 3)()
    if rng.random() < 0.5 or not make.vectors:
        make.add_vector(MOST_ASSIGNMENTS / math.prod(map(len, program.domains.values())))
    for _ in range(make.pick(0, 0, 1) if program.requirements else make.pick(1, 1, 2, 3)):
        make.add_requirement()
    if rng.random() < 0.9:
        terms = [term for term in make.costs if rng.random() < 0.7]
        for x, size in make.vectors:
            terms += [f"{make.numbers(size, may_be_wide=True)} @ {x}"] * (not terms or rng.random() < 0.4)
            terms += [make.scalar(x, size)] * (rng.random() < (0.1 if make.costs else 0.5))
        if len(make.vectors) > 1 and rng.random() < 0.5:
            (x, height), (y, width) = make.vectors
            terms.append(f"{x} @ {make.numbers(height, width)} @ {y}")
        program.objective, program.sense = " + ".join(terms), make.pick(1, -1)
    if not program.objective or rng.random() < 0.1:
        program.outputs["y"] = make.scalar(*make.pick(*make.vectors))
    return program
