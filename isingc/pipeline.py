"""From a program to a weighted model: the stages in order, and the whole-program choices among them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from isingc.circuit.circuit import Circuit
from isingc.circuit.encodings import ENCODINGS
from isingc.errors import InputError, LimitError, PrecisionError
from isingc.ir import ops
from isingc.ir.op import Op
from isingc.ir.program import Program
from isingc.lowering.builder import Options
from isingc.lowering.lower import is_linear, lower
from isingc.passes.drop_dead_gates import drop_dead_gates
from isingc.passes.share_slack import share_slack
from isingc.passes.simplify_constraints import simplify_constraints
from isingc.passes.state_machine import as_machine
from isingc.penalties.cost import estimated_qubits
from isingc.penalties.selection import choose_gadgets
from isingc.penalties.unweighted import UnweightedModel
from isingc.penalties.weighted import WeightedModel, choose_weights, with_firm_pins

GOALS = ("qubits", "sampling")

_SEARCH_WORK = 400_000
_MOST_EDGES = 20_000
_MOST_TRIALS = 6
_MOST_TRIED_OPS, _MOST_TRIED_ELEMENTS = 600, 10_000
_MOST_WALL_LEVELS = 16
_MOST_UNARY_LEVELS = 256


def optimise(program: Program, goal: str, encodings: Mapping[str, str], tables: bool, may_walk: bool) -> WeightedModel:
    _check_options(program, goal, encodings)
    quick = Options(
        _usual_encodings(program) | dict(encodings), Options.table_rows if tables else 0, 0, goal == "qubits"
    )
    is_small = len(program.ops) <= _MOST_TRIED_OPS and sum(op.size for op in program.ops) <= _MOST_TRIED_ELEMENTS
    if goal == "sampling" and may_walk:
        circuit = build_circuit(program, quick)
        machine = as_machine(circuit, _MOST_EDGES) if _gains_as_machine(circuit) else None
        if machine:
            return choose_weights(_plain(machine))
    if is_small:
        quick = _cheapest_encodings(program, quick, encodings)
    unweighted = _unweighted(program, replace(quick, search_work=_SEARCH_WORK))
    if is_small and any(origin.kind in ("sum", "count") for origin in unweighted.circuit.pool.origins):
        # Each sum was judged alone, but sums over the same bits share their couplers if all stay whole.
        with suppress(LimitError, PrecisionError):
            whole = _unweighted(program, replace(quick, search_work=_SEARCH_WORK, for_size=False))
            unweighted = min(whole, unweighted, key=estimated_qubits)
    if is_small and may_walk and unweighted.circuit.gates:
        machine = as_machine(unweighted.circuit, len(unweighted.bits))
        if machine:
            unweighted = min(unweighted, _plain(machine), key=estimated_qubits)
    try:
        return with_firm_pins(choose_weights(unweighted)) if goal == "sampling" else choose_weights(unweighted)
    except PrecisionError:
        # A state machine squares no sum, so its biases are no larger than the objective's.
        machine = as_machine(unweighted.circuit, _MOST_EDGES) if may_walk and not unweighted.circuit.walk else None
        if machine is None:
            raise
        return choose_weights(_plain(machine))


def build_circuit(program: Program, options: Options) -> Circuit:
    builder, circuit = lower(program, options)
    constraints = simplify_constraints(builder, program)
    circuit = replace(circuit, gates=tuple(builder.gates), constraints=tuple(constraints))
    return share_slack(drop_dead_gates(circuit))


def _gains_as_machine(circuit: Circuit) -> bool:
    """Annealing stalls on gates that feed gates or the objective; one layer of gates alone anneals well as it is."""
    reads_gates = any(not circuit.pool.are_declared(gate.inputs.cols).all() for gate in circuit.gates)
    return reads_gates or bool(circuit.gates and circuit.program.objective)


def _plain(circuit: Circuit) -> UnweightedModel:
    return UnweightedModel(circuit, choose_gadgets(circuit, 0))


def _unweighted(program: Program, options: Options) -> UnweightedModel:
    circuit = build_circuit(program, options)
    return UnweightedModel(circuit, choose_gadgets(circuit, options.search_work))


def _usual_encodings(program: Program) -> dict[str, str]:
    """Binary for a number. For a category, or a number that picks from a table, a bit for each value."""
    picks: set[Op] = set()
    for op in reversed(program.ops):
        if isinstance(op, ops.Lookup | ops.OneHot | ops.Table | ops.Unrounded):
            picks.update(op.exact_operands())
        elif op in picks and is_linear(op) and sum(not operand.is_constant for operand in op.operands) == 1:
            picks.update(() if isinstance(op, ops.Sum | ops.MatMul) else op.operands)
    return {
        variable.name: "domain-wall" if variable.count <= _MOST_WALL_LEVELS else "one-hot"
        for variable in program.variables
        if 2 < variable.count <= _MOST_UNARY_LEVELS and (variable.kind == "choice" or variable in picks)
    }


def _cheapest_encodings(program: Program, options: Options, given: Mapping[str, str]) -> Options:
    """Tries the other encodings of one variable at a time, largest first, on models that search for nothing."""

    def cost(candidate: Options) -> float:
        with suppress(LimitError, PrecisionError):
            return estimated_qubits(_unweighted(program, candidate))
        return np.inf

    is_open = [
        v for v in program.variables if 2 < v.count <= _MOST_UNARY_LEVELS and v.name not in {*given, *program.held}
    ]
    trials = [
        (variable.name, kind)
        for variable in sorted(is_open, key=lambda variable: -variable.size)
        for kind in ENCODINGS
        if kind != options.encodings.get(variable.name, "binary")
        and (kind != "one-hot" or variable.name in options.encodings)
        and (variable.count <= _MOST_WALL_LEVELS or variable.name in options.encodings)
    ][:_MOST_TRIALS]
    best = cost(options) if trials else 0
    for name, kind in trials:
        candidate = replace(options, encodings={**options.encodings, name: kind})
        if (tried := cost(candidate)) < best:
            options, best = candidate, tried
    return options


def _check_options(program: Program, goal: str, encodings: Mapping[str, str]) -> None:
    if goal not in GOALS:
        raise InputError(f"the goal must be {' or '.join(GOALS)}, not {goal!r}")
    for name, kind in encodings.items():
        if name not in program.spans:
            raise InputError(
                f"there is no variable `{name}` to encode", hint=f"the variables are: {', '.join(program.spans)}"
            )
        if kind not in ENCODINGS:
            raise InputError(f"an encoding must be one of {', '.join(ENCODINGS)}, not {kind!r}")
