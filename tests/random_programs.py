"""Random whole programs, each with an oracle in plain Python that shares no code with the compiler."""

import itertools
import math
import operator
from dataclasses import dataclass, field
from fractions import Fraction

TYPES = {
    "bit": [0, 1],
    "spin": [-1, 1],
    "choice(3)": [0, 1, 2],
    "choice(4)": [0, 1, 2, 3],
    "int(-2, 2)": [-2, -1, 0, 1, 2],
    "int(1, 6)": [1, 2, 3, 4, 5, 6],
    "real(-0.5, 1, 0.5)": [Fraction(n, 2) for n in range(-1, 3)],
}
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
HALF = Fraction(1, 2)


@dataclass
class Program:
    """Each expression is a pair: its text, and a function from an assignment to its value."""

    types: dict = field(default_factory=dict)
    requirements: list = field(default_factory=list)
    preferences: list = field(default_factory=list)
    objective: tuple | None = None
    sense: int = 1
    outputs: dict = field(default_factory=dict)

    @property
    def source(self):
        lines = [f"var {name}: {kind}" for name, kind in self.types.items()]
        lines += [f"require {text}" for text, _ in self.requirements]
        lines += [f"prefer {text} else {cost}" for (text, _), cost in self.preferences]
        lines += [f"output {name} = {text}" for name, (text, _) in self.outputs.items()]
        if self.objective:
            lines.append(f"{'minimize' if self.sense > 0 else 'maximize'} {self.objective[0]}")
        return "\n".join(lines) + "\n"

    def truth_table(self):
        """(values, energy) for each feasible assignment."""
        rows = []
        for values in itertools.product(*(TYPES[kind] for kind in self.types.values())):
            env = dict(zip(self.types, values, strict=True))
            if all(holds(env) for _, holds in self.requirements):
                energy = self.sense * self.objective[1](env) if self.objective else 0
                energy += sum(cost for (_, holds), cost in self.preferences if not holds(env))
                rows.append((env | {name: value(env) for name, (_, value) in self.outputs.items()}, float(energy)))
        return rows


def apply(template, function, *parts):
    return template.format(*(text for text, _ in parts)), lambda env: function(*(value(env) for _, value in parts))


def nearest(value, lo, levels):
    step = Fraction(1 - lo, levels - 1)
    return lo + step * math.floor((Fraction(value) - lo) / step + HALF)


class Generator:
    def __init__(self, rng):
        self.rng = rng
        kinds = rng.choice([["bit"], ["bit", "spin"], list(TYPES), ["choice(3)", "bit"]])
        self.types = {}
        while len(self.types) < 6 and math.prod(len(TYPES[kind]) for kind in self.types.values()) < rng.randint(6, 50):
            self.types[f"v{len(self.types)}"] = rng.choice(kinds)
        self.shared = []

    def variable(self):
        name = self.rng.choice(list(self.types))
        return name, operator.itemgetter(name)

    def literal(self):
        text = self.rng.choice(["1", "1", "-1", "2", "-2", "3", "-3", "5", "0.5", "-0.3", "7"])
        return f"({text})", lambda _: Fraction(text)

    def linear(self, depth):
        total = self.literal() if self.rng.random() < 0.5 else ("0", lambda _: 0)
        is_plain = self.rng.random() < 0.3
        for _ in range(self.rng.randint(1, 4)):
            factor = ("1", lambda _: 1) if is_plain else self.literal()
            total = apply("({} + {} * {})", lambda a, b, c: a + b * c, total, factor, self.number(depth - 1))
        return total

    def index(self, depth, length):
        choices = [name for name, kind in self.types.items() if kind == f"choice({length})"]
        if choices and self.rng.random() < 0.7:
            return choices[0], operator.itemgetter(choices[0])
        if self.rng.random() < 0.4:
            return apply(f"(({{}} // 1) % {length})", lambda a: math.floor(a) % length, self.linear(depth))
        name, best = self.rng.choice([("argmax", max), ("argmin", min)])
        parts = [self.linear(depth - 1) for _ in range(length)]
        return apply(f"{name}([{', '.join(['{}'] * length)}])", lambda *xs: xs.index(best(xs)), *parts)

    def number(self, depth):
        rng = self.rng
        if depth <= 0 or rng.random() < 0.35:
            return rng.choice(self.shared) if self.shared and rng.random() < 0.3 else self.variable()
        n, levels, step = rng.randint(2, 4), rng.randint(2, 5), rng.choice([1, 2, 3])

        def of(template, function, count=1):
            return lambda: apply(template, function, *(self.linear(depth) for _ in range(count)))

        def several(count):
            return [self.number(depth - 1) if rng.random() < 0.6 else self.literal() for _ in range(count)]

        listed = f"[{', '.join(['{}'] * n)}]"
        made = rng.choice(
            [
                lambda: self.boolean(depth),
                lambda: self.boolean(depth),
                lambda: self.index(depth, n),
                lambda: apply("({} * {})", operator.mul, self.number(depth - 1), self.number(depth - 1)),
                lambda: apply("({} * {} * {})", lambda a, b, c: a * b * c, *several(3)),
                lambda: apply("where({}, {}, {})", lambda c, a, b: a if c else b, self.boolean(depth - 1), *several(2)),
                lambda: apply(listed + "[{}]", lambda *xs: xs[int(xs[-1])], *several(n), self.index(depth, n)),
                lambda: apply(f"onehot({{}}, {n})[1]", lambda k: int(k == 1), self.index(depth, n)),
                of("sign({})", lambda a: 1 if a >= 0 else -1),
                of("({} ** 2)", lambda a: a * a),
                of("relu({})", lambda a: max(a, 0)),
                of("abs({})", abs),
                of("clip({}, -1, 2)", lambda a: min(max(a, -1), 2)),
                of("minimum({}, {})", min, 2),
                of("max([{}, {}, {}])", max, 3),
                of("min([{}, {}, {}])", min, 3),
                of(f"({{}} // {step})", lambda a: a // step),
                of(f"({{}} % {-step})", lambda a: a % -step),
                of(f"quantize({{}}, {step})", lambda a: step * math.floor(Fraction(a) / step + HALF)),
                of(f"tanh({{}} / 3, levels={levels})", lambda a: nearest(math.tanh(a / 3), -1, levels)),
                of(f"sigmoid({{}} / 2, levels={levels})", lambda a: nearest(0.5 + math.tanh(a / 4) / 2, 0, levels)),
                of("(tanh({}) + tanh({} / 7) > 0.31)", lambda a, b: int(math.tanh(a) + math.tanh(b / 7) > 0.31), 2),
            ]
        )()
        self.shared.append(made)
        return made

    def boolean(self, depth):
        rng, roll = self.rng, self.rng.random()
        if depth <= 1 or roll < 0.55:
            name, holds = rng.choice(list(RELATIONS.items()))
            right = self.literal() if rng.random() < 0.6 else self.number(depth - 1)
            left = self.linear(depth) if rng.random() < 0.8 else self.number(depth - 1)
            return apply(f"({{}} {name} {{}})", lambda a, b: int(holds(a, b)), left, right)
        if roll < 0.62:
            return apply("(-1 <= {} <= 2)", lambda a: int(-1 <= a <= 2), self.linear(depth))
        if roll < 0.68:
            parts = [self.variable() for _ in range(3)]
            return apply("all_different([{}, {}, {}])", lambda *xs: int(len(set(xs)) == 3), *parts)
        template, function, count = rng.choice(
            [
                ("({} and {})", min, 2),
                ("({} or {})", max, 2),
                ("(not {})", lambda a: 1 - a, 1),
                ("xor({}, {})", lambda a, b: int(a != b), 2),
                ("any([{}, {}, {}])", max, 3),
                ("all([{}, {}, {}])", min, 3),
            ]
        )
        return apply(template, function, *(self.boolean(depth - 1) for _ in range(count)))


def random_program(rng):
    make = Generator(rng)
    program, depth = Program(make.types), rng.choice([1, 2, 2, 3])
    bits = [name for name, kind in make.types.items() if kind == "bit"]
    if len(bits) > 2 and rng.random() < 0.4:
        cap = rng.randint(1, len(bits) - 1)
        program.requirements.append((f"{' + '.join(bits)} <= {cap}", lambda env: sum(env[b] for b in bits) <= cap))
    program.requirements += [make.boolean(rng.randint(1, depth)) for _ in range(rng.choice([0, 0, 1, 1, 2]))]
    if rng.random() < 0.75:
        program.objective, program.sense = make.linear(depth), rng.choice([1, -1])
        if rng.random() < 0.2:
            curved = make.linear(depth - 1)
            program.objective = apply("{} + tanh({} / 4)", lambda a, b: a + math.tanh(b / 4), program.objective, curved)
        program.preferences = [(make.boolean(1), rng.randint(1, 4)) for _ in range(rng.choice([0, 0, 1]))]
    if not program.objective or rng.random() < 0.25:
        program.outputs["y"] = make.number(depth)
    return program


def random_options(rng, program):
    encodings = {name: rng.choice(["one-hot", "domain-wall", "binary"]) for name in program.types if rng.random() < 0.3}
    return rng.choice(
        [
            {},
            {},
            {"goal": "sampling"},
            {"tables": False},
            {"encodings": encodings},
            {"encodings": encodings, "tables": False},
        ]
    )
