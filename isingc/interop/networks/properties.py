"""A VNN-LIB property of a network, as a model whose feasible assignments are the counterexamples on a grid."""

import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from isingc.errors import InputError, LimitError, Location, ParseError
from isingc.files import PathLike
from isingc.interop.networks.network import Network
from isingc.interop.networks.vnnlib import Form, Property, read_property
from isingc.ir.numbers import Numbers
from isingc.ir.op import blamed_on, constant
from isingc.model import builtins
from isingc.model.context import placed_at
from isingc.model.expr import Expr
from isingc.model.model import Model
from isingc.model.roundings import is_rounding

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,9})?")
_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}

Box = dict[str, tuple[Any, Any]]  # by input, its least and greatest value: fractions, or infinite
_OPEN = (-math.inf, math.inf)
_PRINTING_ERROR = Fraction(1, 2**22)  # relative: bounds are printed from float32, often after a subtraction


def build_property(path: PathLike, network: Network, step: Fraction) -> Model:
    try:
        stated, model = read_property(path), Model()
        stated.assertions = [_snap(part, stated, step) for each in stated.assertions for part in _conjuncts(each)]
        inputs = _declare_inputs(model, stated, step, path)
        outputs = _call(network, inputs, stated, path)
        values = inputs | dict(zip(stated.outputs, model.output("Y", outputs), strict=True))
        for assertion in stated.assertions:
            if assertion.head not in ("<=", ">=") or not _find_box(assertion, stated):  # a bound is in the grid
                with _placed(assertion.loc):
                    model.require(_build(assertion, values), f"assert@{assertion.loc.line}")
    except RecursionError:
        raise LimitError(f"{path} is nested too deeply") from None
    model.origin = replace(model.origin, note=_describe(model, network, step))
    return model


@contextmanager
def _placed(loc: Location) -> Iterator[None]:
    with placed_at(loc), blamed_on(loc):
        yield


def _conjuncts(form: Form) -> list[Form]:
    return (
        [each for part in form.arguments for each in _conjuncts(part)]
        if form.head == "and" and form.arguments
        else [form]
    )


def _snap(form: Form, stated: Property, step: Fraction) -> Form:
    """With each bound on an input that is a multiple of the step but for its printing, such as 0.05098039, made one."""
    is_bound = form.head in _RELATIONS and any(part.head in stated.inputs for part in form.arguments)
    parts = []
    for part in form.arguments:
        limit = _read_number(part) if is_bound else None
        if limit is not None and _is_close(limit, near := round(limit / step) * step, step):
            part = Form("/", tuple(Form(str(each), (), part.loc) for each in near.as_integer_ratio()), part.loc)
        parts.append(_snap(part, stated, step))
    return form._replace(arguments=tuple(parts))


def _is_close(printed: Fraction, meant: Fraction, step: Fraction) -> bool:
    return abs(printed - meant) <= min(_PRINTING_ERROR * max(abs(printed), Fraction(1)), step / 1000)


def _declare_inputs(model: Model, stated: Property, step: Fraction, path: PathLike) -> dict[str, Expr]:
    if not stated.inputs or not stated.outputs:
        raise InputError(f"{path} declares no {'outputs' if stated.inputs else 'inputs'}")
    box, inputs = _intersect([_find_box(assertion, stated) for assertion in stated.assertions]), {}
    for name, loc in stated.inputs.items():
        lo, hi = box.get(name, _OPEN)
        if math.isinf(lo) or math.isinf(hi):
            raise InputError(f"`{name}` has no {'lower' if math.isinf(lo) else 'upper'} bound, so it has no grid", loc)
        last = lo + round((hi - lo) / step) * step  # counterexamples tend to lie on a bound, so none may be lost
        with _placed(loc):
            inputs[name] = model.real(name, lo, last if _is_close(hi, last, step) else hi, step)
    for assertion in stated.assertions:
        _check_regions(assertion, stated, box, step)
    return inputs


def _check_regions(form: Form, stated: Property, box: Box, step: Fraction) -> None:
    """A region of inputs that the grid misses altogether would be called safe without one look at it."""
    for part in form.arguments if form.head in ("and", "or") else ():
        for name, (lo, hi) in _find_box(part, stated).items() if form.head == "or" else ():
            first, lo, hi = box[name][0], max(lo, box[name][0]), min(hi, box[name][1])
            if lo <= hi < first + math.ceil((lo - first) / step) * step:
                raise InputError(f"the grid has no value of `{name}` in this region", part.loc, "use a smaller step")
        _check_regions(part, stated, box, step)


def _find_box(form: Form, stated: Property) -> Box:
    """Bounds on the inputs that follow from the condition."""
    if form.head in ("and", "or") and form.arguments:
        boxes = [_find_box(part, stated) for part in form.arguments]
        return _intersect(boxes) if form.head == "and" else _enclose(boxes)
    if form.head in _RELATIONS and form.head != "!=" and len(form.arguments) == 2:
        for (side, other), below in ((form.arguments, "<"), (form.arguments[::-1], ">")):
            if side.head in stated.inputs and (limit := _read_number(other)) is not None:
                ends = (-math.inf, limit) if form.head[0] == below else (limit, math.inf)
                return {side.head: (limit, limit) if form.head[0] == "=" else ends}
    return {}


def _intersect(boxes: list[Box]) -> Box:
    result: Box = {}
    for name, (lo, hi) in itertools.chain.from_iterable(box.items() for box in boxes):
        least, most = result.get(name, _OPEN)
        result[name] = max(lo, least), min(hi, most)
    return result


def _enclose(boxes: list[Box]) -> Box:
    shared = [name for name in boxes[0] if all(name in box for box in boxes)]
    return {name: (min(box[name][0] for box in boxes), max(box[name][1] for box in boxes)) for name in shared}


def _read_number(form: Form) -> Fraction | None:
    """The value of a numeral, or of arithmetic on numerals such as `(- 0.5)` and `(/ 1 3)`."""
    with _placed(form.loc):
        if not form.arguments:
            return Numbers.of(Decimal(form.head)).fractions().item() if _NUMBER.fullmatch(form.head) else None
        if form.head in _ARITHMETIC and None not in (parts := [_read_number(part) for part in form.arguments]):
            return Fraction(constant(_calculate(form.head, list(map(builtins.const, parts))).op).fractions()[0])
    return None


def _calculate(symbol: str, parts: list[Expr]) -> Expr:
    return -parts[0] if symbol == "-" and len(parts) == 1 else functools.reduce(_ARITHMETIC[symbol], parts)


def _build(form: Form, values: Mapping[str, Expr]) -> Expr:
    if not form.arguments and form.head in values:
        return values[form.head]
    if (number := _read_number(form)) is not None:
        return builtins.const(number)
    parts = [_build(part, values) for part in form.arguments]
    with _placed(form.loc):
        if form.head in _RELATIONS and len(parts) > 1:
            parts = list(itertools.starmap(_RELATIONS[form.head], itertools.pairwise(parts)))
        elif form.head in _ARITHMETIC and parts:
            return _calculate(form.head, parts)
        elif form.head == "not" and len(parts) == 1:
            return ~parts[0]
        elif form.head not in ("and", "or") or not parts:
            raise ParseError(f"`{form.head}` cannot be applied here" if parts else f"`{form.head}` is not declared")
        return parts[0] if len(parts) == 1 else (builtins.any if form.head == "or" else builtins.all)(parts)


def _call(network: Network, inputs: Mapping[str, Expr], stated: Property, path: PathLike) -> Expr:
    """The network's outputs, flat and end to end."""
    shapes = network.input_shapes or [(len(inputs),)]
    stops = list(itertools.accumulate(map(math.prod, shapes)))
    if stops[-1] != len(inputs):
        raise InputError(f"{path} declares {len(inputs)} inputs, but {network.name} takes {stops[-1]}")
    with _placed(next(iter(stated.outputs.values()))):
        flat = builtins.const(list(inputs.values()))
        results = network(*(flat[stop - math.prod(s) : stop].reshape(s) for s, stop in zip(shapes, stops, strict=True)))
        outputs = builtins.concat([each.flatten() for each in (results if isinstance(results, tuple) else [results])])
    if outputs.size != len(stated.outputs):
        raise InputError(f"{path} declares {len(stated.outputs)} outputs, but {network.name} gives {outputs.size}")
    return outputs


def _describe(model: Model, network: Network, step: Fraction) -> str:
    points = math.prod(variable.count for variable in model.program.variables)
    size = f"{points:,}" if points < 10**12 else f"about 10^{round(math.log10(points))}"
    is_rounded = is_rounding.get() and (network.weight_bits or network.levels or network.step)
    subject = f"the rounded {network!r}, not about the original" if is_rounded else f"{network.name}, with no rounding"
    return (
        f"This is about {subject}, and only on a grid of {size} inputs: each from its lower bound in steps of"
        f" {step}. A feasible answer is a counterexample; if there is none, the property holds on that grid"
    )
