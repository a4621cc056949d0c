"""Monotone functions, peeled off their argument so that comparisons go by true values and never compute them."""

from dataclasses import dataclass, replace

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, constant, positions

_MAX_STEPS = 64  # a longer chain is tabulated instead


@dataclass(frozen=True)
class Step:
    """`add`, `multiply`, `max` or `min` with `amount`, one fraction or an array; or the curve that `kind` names."""

    kind: str
    amount: Array | None = None


@dataclass(frozen=True)
class Peeled:
    """A value as `steps`, innermost first, applied to each element of `core`."""

    core: Op
    steps: tuple[Step, ...]

    @property
    def is_uniform(self) -> bool:
        """Every element goes through the same function."""
        return all(step.amount is None or not step.amount.shape for step in self.steps)

    @property
    def is_strict(self) -> bool:
        """The function is nowhere flat."""
        return all(step.kind not in ("max", "min") for step in self.steps)

    @property
    def direction(self) -> Array:
        """+1 where the function rises, -1 where it falls."""
        direction = np.array(1)
        for step in self.steps:
            if step.kind == "multiply":
                direction = direction * np.where(step.amount > 0, 1, -1)  # type: ignore[operator]
        return direction

    def same_function(self, other: "Peeled") -> bool:
        """Whether both apply the same steps, whatever their cores."""
        return len(self.steps) == len(other.steps) and all(
            a.kind == b.kind and np.array_equal(a.amount, b.amount)  # type: ignore[arg-type]
            for a, b in zip(self.steps, other.steps, strict=True)
        )

    def cuts(self, values: Array, strict: bool) -> Numbers:
        """The least `direction * core` at which the function reaches (or exceeds) each value along the last axis."""
        from isingc.model.crossings import find_cuts  # it loads Arb, which most programs never need

        return find_cuts(self.core, [(step.kind, step.amount) for step in self.steps], values, strict)


def peel(x: Op) -> Peeled | None:
    """`x` as a monotone function of an exact value, if it is one with a curve in it."""
    path: list[tuple[Op, Op]] = []
    while x.is_curved and len(path) < _MAX_STEPS:
        inner = _carrier(x)
        if inner is None:
            break
        path.append((x, inner))
        x = inner
    curves = {op.name for op, _ in path if isinstance(op, ops.Function)}
    # A constant is quicker to compute than to peel. But no precision can tell tanh(10 ** 9) from 1.
    if x.is_inexact or not curves or (path[0][0].is_constant and curves.isdisjoint(("sigmoid", "tanh", "erf"))):
        return None
    core, steps = x, list[Step]()
    for op, inner in reversed(path):
        if isinstance(op, ops.Function):
            steps.append(Step(op.name))
        elif isinstance(op, ops.Add | ops.Multiply):
            amount = _amount(op.operands[op.operands[0] is inner])
            if isinstance(op, ops.Multiply) and not amount.data.all():
                return None
            steps.append(_step("add" if isinstance(op, ops.Add) else "multiply", amount))
            if core.shape != op.shape:
                where = np.broadcast_to(np.arange(core.size).reshape(core.shape), op.shape)
                core = ops.Gather((core,), op.shape, op.loc, where)
        elif isinstance(op, ops.Extreme) and (clamp := _clamp(op)):
            steps.append(_step("max" if op.largest else "min", _amount(clamp[1]).reshape(-1)[clamp[2]]))
        else:  # the op only selects, so it can select from the core instead
            so_far = Peeled(core, tuple(steps))
            if isinstance(op, ops.Gather):
                steps = [_moved(step, core, op.index) for step in steps]
            elif not so_far.is_uniform:
                return None
            elif isinstance(op, ops.Extreme):
                op = replace(op, largest=op.largest == (so_far.direction > 0))
            core = replace(op, operands=(core, *op.operands[1:]))
    return Peeled(core, tuple(steps))


def _amount(x: Op) -> Numbers:
    """A constant. An irrational one has so many digits that no ball around it can tell it from its true value."""
    if not x.is_curved:
        return constant(x)[..., 0]
    from isingc.ir.true_values import ALL_DIGITS, approximate

    return approximate(x, ALL_DIGITS)[..., 0]


def _step(kind: str, amount: Numbers) -> Step:
    is_same = amount.data.size and (amount.data == amount.data.flat[0]).all()
    return Step(kind, (amount.moved(lambda data: data.flat[0]) if is_same else amount).fractions())


def _clamp(op: ops.Extreme) -> tuple[Op, Op, Array] | None:
    """The unknown, the constant and its flat element for each result, if the op is `maximum` or `minimum` of such."""
    pairs = op.operands[0]
    if not isinstance(pairs, ops.Gather) or len(pairs.operands) != 2 or pairs.shape[-1] != 2:
        return None
    places = pairs.index - [0, pairs.operands[0].size]
    for side in (0, 1):
        unknown, limit, picks = pairs.operands[side], pairs.operands[1 - side], places[..., 1 - side]
        is_whole = np.array_equal(places[..., side], positions(unknown.shape))
        if unknown.is_inexact and limit.is_constant and is_whole and ((picks >= 0) & (picks < limit.size)).all():
            return unknown, limit, picks
    return None


def _moved(step: Step, core: Op, index: Array) -> Step:
    if step.amount is None or not step.amount.shape:
        return step
    return Step(step.kind, np.asarray(np.broadcast_to(step.amount, core.shape).ravel()[index], object))


def _carrier(op: Op) -> Op | None:
    """The operand through which a curve's value passes, if the op keeps the order of such values."""
    if op.guard:  # peeling must not lose it
        return None
    if isinstance(op, ops.Extreme) and (clamp := _clamp(op)):
        return None if clamp[1].is_partial else clamp[0]
    if isinstance(op, ops.Function | ops.Extreme) or (isinstance(op, ops.Gather) and len(op.operands) == 1):
        return op.operands[0]
    if isinstance(op, ops.Lookup):
        return op.operands[0] if op.operands[0].is_curved else None
    if isinstance(op, ops.Add | ops.Multiply):
        for carrier, other in (op.operands, op.operands[::-1]):
            if carrier.is_curved and other.is_constant and not other.is_partial and carrier is not other:
                return carrier
    return None


def common_core(parts: list[Op]) -> list[Op] | None:
    """Exact values that are ordered as the parts are, if one monotone function gives them all."""
    peeled = [each for each in map(peel, parts) if each and each.is_uniform and each.is_strict]
    if len(peeled) < len(parts) or not all(peeled[0].same_function(each) for each in peeled[1:]):
        return None
    return [rising_core(each) for each in peeled]


def rising_core(peeled: Peeled) -> Op:
    """`direction * core`."""
    core, direction = peeled.core, peeled.direction
    if (direction > 0).all():
        return core
    return ops.Multiply((core, ops.Const((), direction.shape, core.loc, Numbers.of(direction))), core.shape, core.loc)
