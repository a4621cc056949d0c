"""Random programs with indexes, roots and divisors, against a plain evaluator in which None stands for undefined."""

import itertools
import math
import operator
import random
from fractions import Fraction

import pytest

import isingc as ic

PAY = [2, 0, 3]
HEAD = f"const pay = {PAY}\nvar a: int(-1, 2)\nvar b: int(0, 3)\n"
POINTS = [{"a": a, "b": b} for a, b in itertools.product(range(-1, 3), range(4))]
FORMS = {
    "({} + {})": operator.add,
    "({} - {})": operator.sub,
    "({} * {})": operator.mul,
    "({} / {})": lambda x, y: Fraction(x) / y if y else None,
    "({} // {})": lambda x, y: x // y if y else None,
    "({} % {})": lambda x, y: x % y if y else None,
    "pay[{}]": lambda x: PAY[int(x)] if x in range(len(PAY)) else None,
    "(sqrt({}) // 1)": lambda x: math.isqrt(math.floor(x)) if x >= 0 else None,
}
RELATIONS = {"<": operator.lt, ">=": operator.ge, "!=": operator.ne, "==": operator.eq}


def combine(form, function, parts):
    """Each part is its text, with its value at each point."""
    rows = zip(*(values for _, values in parts), strict=True)
    return form.format(*(text for text, _ in parts)), [function(*row) for row in rows]


def strictly(function):
    return lambda *values: None if None in values else function(*values)


def draw_number(rng, depth):
    if not depth:
        name, shift = rng.choice("ab"), rng.choice([0, 0, 1, -1])
        return f"({name} + {shift})", [point[name] + shift for point in POINTS]
    if rng.random() < 0.4:
        parts = draw_condition(rng, depth - 1), draw_number(rng, depth - 1), draw_number(rng, 0)
        return combine("where({}, {}, {})", lambda c, x, y: None if c is None else x if c else y, parts)
    form = rng.choice(list(FORMS))
    return combine(form, strictly(FORMS[form]), [draw_number(rng, depth - 1) for _ in range(form.count("{}"))])


def draw_condition(rng, depth):
    if depth and rng.random() < 0.5:
        word, decisive = rng.choice([("or", True), ("and", False)])

        def logic(*values):
            return decisive if decisive in values else None if None in values else not decisive

        return combine(f"({{}} {word} {{}})", logic, [draw_condition(rng, 0), draw_condition(rng, depth)])
    symbol, limit = rng.choice(list(RELATIONS)), rng.randrange(3)
    test = strictly(lambda x: RELATIONS[symbol](x, limit))
    return combine(f"({{}} {symbol} {limit})", test, [draw_number(rng, depth)])


def test_a_program_is_legal_just_when_nothing_undefined_can_reach_an_answer():
    verdicts = []
    for seed in range(150):
        rng = random.Random(seed)
        (output, results), (rule, holds) = draw_number(rng, 2), draw_condition(rng, rng.randrange(2))
        text = f"{HEAD}output y = {output}\nrequire {rule}"
        live = [place for place, verdict in enumerate(holds) if verdict is not False]
        if not live:
            continue
        verdicts.append(all(results[place] is not None and holds[place] for place in live))
        if not verdicts[-1]:
            with pytest.raises(ic.ModelError):
                ic.parse(text)
            continue
        found = {place: each["y"] for place, each in enumerate(ic.parse(text).evaluate(POINTS)) if each.feasible}
        assert found == pytest.approx({place: float(results[place]) for place in live}), text
    assert min(verdicts.count(True), verdicts.count(False)) > 30
