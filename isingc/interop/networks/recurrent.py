"""RNN, GRU and LSTM, unrolled over the sequence."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from isingc.errors import InputError
from isingc.interop.networks.activations import relu
from isingc.interop.networks.affine import Tensor, moved
from isingc.interop.networks.curves import sigmoid, tanh
from isingc.interop.networks.layers import add, matmul, multiply
from isingc.interop.networks.operators import Step, applied, known, only, operator
from isingc.ir.numbers import Array
from isingc.model.expr import Expr

State = tuple[Tensor, ...]  # the hidden state first

_ACTIVATIONS: dict[str, Callable[[Step, Tensor], Tensor]] = {"relu": relu, "sigmoid": sigmoid, "tanh": tanh}


@dataclass(frozen=True)
class _Cell:
    """One direction of a layer. Arrays have one entry per gate, in ONNX's order."""

    step: Step
    weights: Array
    biases: Array
    peepholes: Array
    activations: list[str]
    linear_before_reset: bool

    def feedback(self, gate: int, h: Tensor) -> Tensor:
        return add(self.step, matmul(self.step, h, self.weights[gate].T), self.biases[gate])

    def activate(self, which: int, x: Tensor) -> Tensor:
        return _ACTIVATIONS[self.activations[which]](self.step, x)

    def propose(self, which: int, x: Tensor) -> Tensor:
        """A value that gates will mix. A tanh spans twice a gate's range, so it takes twice the steps."""
        levels = self.step.precision.levels
        if levels and self.activations[which] == "tanh":
            return tanh(self.step, x, levels=2 * levels - 1)
        return self.activate(which, x)

    def times(self, a: Tensor, b: Tensor) -> Tensor:
        return multiply(self.step, a, b)

    def blend(self, gate: Expr, new: Expr, old: Expr) -> Expr:
        """`new + gate * (old - new)`.

        The bounds of that formula triple at each step, and so would the state's digits. A rounded gate picks one of a
        few averages instead, whose bounds are those of the two values.
        """
        levels = self.step.precision.levels
        if not levels or self.activations[0] != "sigmoid":
            return new + gate * (old - new)
        kept = np.arange(levels)
        averages = (new[..., None] * kept[::-1] + old[..., None] * kept) / (levels - 1)
        return averages[(*np.indices(gate.shape, sparse=True), gate * (levels - 1) // 1)]

    def carry(self, mix: Callable[..., Expr], *parts: Tensor) -> Tensor:
        """The next state. Nothing in the mix is a weight, so only its result is rounded."""
        return applied(self.step, lambda *values: self.step.precision.round_state(mix(*values)), *parts)


def _rnn(cell: _Cell, fed: list[Tensor], state: State) -> State:
    return (cell.activate(0, fed[0] + cell.feedback(0, state[0])),)


def _gru(cell: _Cell, fed: list[Tensor], state: State) -> State:
    (h,) = state
    update, reset = (cell.activate(0, fed[gate] + cell.feedback(gate, h)) for gate in (0, 1))
    past = (
        cell.times(reset, cell.feedback(2, h)) if cell.linear_before_reset else cell.feedback(2, cell.times(reset, h))
    )
    return (cell.carry(cell.blend, update, cell.propose(1, fed[2] + past), h),)


def _lstm(cell: _Cell, fed: list[Tensor], state: State) -> State:
    h, c = state

    def gate(number: int, memory: Tensor) -> Tensor:
        return cell.activate(0, fed[number] + cell.feedback(number, h) + memory * cell.peepholes[number])

    new = cell.propose(1, fed[3] + cell.feedback(3, h))
    c = cell.carry(lambda forget, old, admit, new: forget * old + admit * new, gate(2, c), c, gate(0, c), new)
    return cell.carry(Expr.__mul__, gate(1, c), cell.propose(2, c)), c


@dataclass(frozen=True)
class _Kind:
    advance: Callable[[_Cell, list[Tensor], State], State]
    gates: int
    states: int
    activations: list[str]


def _layer(
    kind: _Kind,
    step: Step,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None = None,
    sequence_lens: Tensor | None = None,
    initial_h: Tensor | None = None,
    initial_c: Tensor | None = None,
    p: Tensor | None = None,
    *,
    activations: list[str] | None = None,
    direction: str = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
    layout: int = 0,
    linear_before_reset: int = 0,
) -> list[Tensor]:
    def time_first(value: Tensor) -> Tensor:
        return moved(lambda data: data.swapaxes(0, 1), value) if layout else value

    only(not input_forget, "input_forget=1")
    x, backwards = time_first(x), {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[direction]
    (length, batch, _), ways, size = x.shape, len(backwards), r.shape[-1]
    if not length:
        raise InputError("its sequence is empty")
    if sequence_lens is not None:
        only(bool((known(sequence_lens, "sequence lengths") == length).all()), "a sequence with padding")
    names = [name.lower() for name in activations or kind.activations * ways]
    for name in names:
        only(name in _ACTIVATIONS, f"the activation {name}")
    input_weights = known(w, "weights").reshape(ways, kind.gates, size, -1)
    state_weights = known(r, "weights").reshape(ways, kind.gates, size, size)
    biases = _or_zeros(b, (ways, 2, kind.gates, size))
    peepholes = _or_zeros(p, (ways, 3, size))
    starts = [np.zeros((ways, batch, size)) if each is None else time_first(each) for each in (initial_h, initial_c)]

    hidden: list[Tensor] = []
    finals: list[State] = []
    for way, is_backward in enumerate(backwards):
        own_names = names[way * len(kind.activations) :]
        cell = _Cell(step, state_weights[way], biases[way, 1], peepholes[way], own_names, bool(linear_before_reset))
        fed = [matmul(step, x, each.T) + bias for each, bias in zip(input_weights[way], biases[way, 0], strict=True)]
        state, history = tuple(start[way] for start in starts[: kind.states]), []
        for t in reversed(range(length)) if is_backward else range(length):
            state = kind.advance(cell, [gate[t] for gate in fed], state)
            history.append(state[0])
        hidden.append(_stacked(history[::-1] if is_backward else history, 0))
        finals.append(state)
    every = moved(lambda data: np.moveaxis(data, 2, 0) if layout else data, _stacked(hidden, 1))
    return [every, *(time_first(_stacked(list(last), 0)) for last in zip(*finals, strict=True))]


def _stacked(parts: list[Tensor], axis: int) -> Tensor:
    return moved(lambda *data: np.stack(data, axis), *parts)


def _or_zeros(value: Tensor | None, shape: tuple[int, ...]) -> Array:
    return np.zeros(shape) if value is None else known(value, "weights").reshape(shape)


operator("RNN")(functools.partial(_layer, _Kind(_rnn, 1, 1, ["tanh"])))
operator("GRU")(functools.partial(_layer, _Kind(_gru, 3, 1, ["sigmoid", "tanh"])))
operator("LSTM")(functools.partial(_layer, _Kind(_lstm, 4, 2, ["sigmoid", "tanh", "tanh"])))
