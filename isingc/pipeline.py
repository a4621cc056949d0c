"""From a program to a weighted model: the stages in order, and the choices among whole candidate models.

    program -> presolve -> lower -> PASSES -> choose_gadgets -> choose_weights

The cost model chooses among candidates that differ in their encodings, in whether sums are split, and in whether the
gates give way to a state machine.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from numbers import Integral

from isingc.circuit.circuit import Circuit
from isingc.circuit.encodings import ENCODINGS
from isingc.context import Context, Log, Options
from isingc.errors import InputError, LimitError, PrecisionError
from isingc.ir.program import Program
from isingc.lowering.deep_tables import TablePlan
from isingc.lowering.encodings import (
    other_encodings,
    sampling_encodings,
    settled_encodings,
    table_encodings,
    usual_encodings,
)
from isingc.lowering.lower import lower
from isingc.passes.add_carries import add_carries, widest_row
from isingc.passes.chain_running_sums import chain_running_sums
from isingc.passes.drop_dead_gates import drop_dead_gates
from isingc.passes.merge_constraints import merge_constraints
from isingc.passes.round_weights import round_comparisons, round_constraints
from isingc.passes.share_slack import share_slack
from isingc.passes.simplify_constraints import simplify_constraints
from isingc.passes.split_big_m import split_big_m
from isingc.passes.split_sums import split_sums
from isingc.passes.split_zero_products import split_zero_products
from isingc.passes.state_machine import as_machine
from isingc.penalties.cost import Costed, choose_cheaper, estimated_qubits
from isingc.penalties.integers import check_integer_objective
from isingc.penalties.selection import choose_gadgets
from isingc.penalties.swamping import check_objective
from isingc.penalties.unweighted import UnweightedModel
from isingc.penalties.weighted import WeightedModel, choose_weights, with_firm_pins
from isingc.presolve import presolve

GOALS = ("qubits", "sampling")

PASSES: tuple[Callable[[Circuit], Circuit], ...] = (
    split_zero_products,
    merge_constraints,
    split_big_m,
    round_constraints,
    simplify_constraints,
    drop_dead_gates,
    share_slack,
    round_comparisons,
    chain_running_sums,
    split_sums,
    add_carries,
)

_SEARCH_WORK = 400_000  # some hundreds of small linear programs, or about a second
# Of a state machine. Rounds solve larger ones too, but 1,000 reads of them would take a simulated annealer minutes.
_MOST_EDGES, _MOST_MACHINE_COUPLERS = 50_000, 600_000
# Each step divides the biases by up to 64. The last gives full adders: if those do not fit, the objective is at fault.
_COEFFICIENT_LIMITS = tuple(2**width - 1 for width in (18, 15, 12, 9, 6, 4, 3, 2))
_MOST_BIAS_BITS = 64  # the widest integers that digital annealers take
# Each candidate costs a whole lowering. Within these bounds, all of them together take well under a second.
_MOST_ENCODING_TRIALS = 6
_MOST_TRIED_OPS, _MOST_TRIED_ELEMENTS = 600, 10_000


def optimise(program: Program, options: Options) -> WeightedModel:
    """Runs every stage."""
    _check_options(program, options)
    kept = options.weighted if options.presolve else {each.name for each in program.requirements}
    presolved = presolve(program, kept_variables=options.encodings, kept_requirements=kept)
    try:
        return _weigh_within_limits(presolved.program, options, presolved.log)
    except PrecisionError:
        # The cost model cannot foresee the weights, and one-hot groups often get far lower ones than walls do.
        if options.goal == "qubits" and sampling_encodings(presolved.program):
            with suppress(LimitError, PrecisionError):
                return _weigh_within_limits(presolved.program, replace(options, goal="sampling"), presolved.log)
        raise


def _weigh_within_limits(program: Program, options: Options, log: Log) -> WeightedModel:
    """With plain squared rows if their biases fit; otherwise with carries, in ever narrower columns."""
    candidates = _Candidates(program, options, log)
    model = candidates.best()
    try:
        return _weigh(model)
    except PrecisionError as error:
        refusal = error
    fitting = []
    with suppress(PrecisionError):  # a state machine squares no sum, so its biases are no larger than the objective's
        if machine := candidates.machine(model.circuit, _MOST_EDGES):
            fitting.append(_weigh(machine))
    if not fitting:
        check_objective(model)  # no carry can help with that
        if options.bias_bits:
            check_integer_objective(model, options.bias_bits)
    for limit in _list_coefficient_limits(options.bias_bits):
        if limit < widest_row(model.circuit):
            try:
                model = candidates.gates(replace(model.circuit.context.options, max_coefficient=limit))
                fitting.append(_weigh(model))
                break
            except PrecisionError as error:
                refusal = error
            except LimitError:
                break
    if not fitting:
        raise refusal
    return min(fitting, key=lambda weighted: estimated_qubits(weighted.unweighted))


def _list_coefficient_limits(bias_bits: int | None) -> list[int]:
    """Narrow integers need finer steps, from the widest row whose square they can hold down to full adders."""
    if bias_bits is None or bias_bits > 2 * _COEFFICIENT_LIMITS[0].bit_length():
        return list(_COEFFICIENT_LIMITS)
    return [2**width - 1 for width in range(max(int(bias_bits) // 2, 2), 1, -1)]


def build_circuit(program: Program, context: Context) -> Circuit:
    circuit = lower(program, context)
    for run_pass in PASSES:
        circuit = run_pass(circuit)
    return circuit


def _add_gadgets(circuit: Circuit) -> UnweightedModel:
    return UnweightedModel(circuit, choose_gadgets(circuit))


def _weigh(model: UnweightedModel) -> WeightedModel:
    context = model.circuit.context
    weighted = choose_weights(model, context.options.bias_bits)
    context.log.note("centred objective", weighted.unweighted.centred is not None)
    for rule, count in weighted.rules.items():
        context.log.note(f"{rule} weight rule", count)
    return with_firm_pins(weighted) if context.options.goal == "sampling" else weighted


class _Candidates:
    """The models of one program."""

    def __init__(self, program: Program, given: Options, log: Log) -> None:
        self.program, self.settled, self.log = program, settled_encodings(program, given.encodings), log
        if given.goal == "sampling":
            self.settled = sampling_encodings(program) | self.settled
        encodings = usual_encodings(program) | self.settled
        self.usual = replace(given, encodings=encodings, splits_sums=given.goal == "qubits")
        self.are_cheap = (
            len(program.ops) <= _MOST_TRIED_OPS and sum(op.size for op in program.ops) <= _MOST_TRIED_ELEMENTS
        )
        # A state machine has neither encodings nor constraints for the user to override.
        self.allows_machine = given.tables and not given.encodings and not given.weighted

    def circuit(self, options: Options) -> Circuit:
        return build_circuit(self.program, Context(options, self.log))

    def gates(self, options: Options) -> UnweightedModel:
        return _add_gadgets(self.circuit(options))

    def machine(self, circuit: Circuit, most_edges: int) -> UnweightedModel | None:
        machine = as_machine(circuit, most_edges) if self.allows_machine and not circuit.machine else None
        model = _add_gadgets(machine) if machine else None
        return model if model and (model.penalty.left.lengths**2).sum() <= 2 * _MOST_MACHINE_COUPLERS else None

    def best(self) -> UnweightedModel:
        return self.for_sampling() if self.usual.goal == "sampling" else self.smallest()

    def for_sampling(self) -> UnweightedModel:
        """Annealing stalls on gates that feed gates or the objective; one layer of gates alone anneals well.

        A chain of tables over categories has no gates. But only as a state machine do multipliers close its gap, and
        that takes about as many edges as the tables have cells.
        """
        if not self.allows_machine:
            return self.smallest()
        circuit = self.circuit(self.usual)
        reads_gates = any(not circuit.pool.are_declared(gate.inputs.cols).all() for gate in circuit.gates)
        stalls = reads_gates or bool(circuit.gates and self.program.objective)
        has_categories = any(each.kind == "one-hot" for each in circuit.encoded)
        cells = int(circuit.left.lengths @ circuit.right.lengths) if has_categories else 0
        most_edges = _MOST_EDGES if stalls else min(2 * cells, _MOST_EDGES)
        return (self.machine(circuit, most_edges) if most_edges else None) or self.smallest()

    def smallest(self) -> UnweightedModel:
        options, tried = self._cheapest_encodings() if self.are_cheap else (self.usual, None)
        options = replace(options, search_work=_SEARCH_WORK)
        if tried and "fitting" not in tried.context.budget.asked:  # lowering it again would give the same circuit
            best = _add_gadgets(replace(tried, context=tried.context.resume(options)))
        else:
            best = self.gates(options)
        if not self.are_cheap:
            return best
        if options.splits_sums and any(origin.kind in ("sum", "count") for origin in best.circuit.pool.origins):
            # Each sum was judged alone, but sums over the same bits share their couplers if all stay whole.
            with suppress(LimitError, PrecisionError):
                best = min(self.gates(replace(options, splits_sums=False)), best, key=estimated_qubits)
        if not best.circuit.gates:
            return best
        rivals = [self.machine(best.circuit, len(best.bits))]
        if options.tables and TablePlan(self.program).could_replace(len(best.bits)):
            encodings = table_encodings(self.program) | self.settled
            with suppress(LimitError, PrecisionError):
                tables = self.gates(replace(options, tabulates_all=True, encodings=encodings))
                rivals.append(tables if len(tables.bits) <= len(best.bits) else None)  # they are there to save bits
        return min(best, *filter(None, rivals), key=estimated_qubits) if any(rivals) else best

    def _cheapest_encodings(self) -> tuple[Options, Circuit | None]:
        """Tries the other encodings of one variable at a time, on models that search for nothing.

        Returns:
            The winner's options, and its circuit if one was built.
        """

        def attempt(options: Options) -> tuple[Costed | None, Circuit | None]:
            with suppress(LimitError, PrecisionError):
                circuit = self.circuit(options)
                model = _add_gadgets(replace(circuit, pool=circuit.pool.copy()))
                return Costed(model, estimated_qubits(model)), circuit
            return None, None

        options = self.usual
        trials = other_encodings(self.program, options.encodings, self.settled)[:_MOST_ENCODING_TRIALS]
        least, best = attempt(options) if trials else (None, None)
        for name, kind in trials:
            candidate = replace(options, encodings={**options.encodings, name: kind})
            tried, circuit = attempt(candidate)
            if tried and (not least or choose_cheaper(least, tried) is tried):
                options, least, best = candidate, tried, circuit
        return options, best


def _check_options(program: Program, options: Options) -> None:
    if options.goal not in GOALS:
        raise InputError(f"the goal must be {' or '.join(GOALS)}, not {options.goal!r}")
    bits = options.bias_bits
    if bits is not None and not (isinstance(bits, Integral) and 2 <= bits <= _MOST_BIAS_BITS):
        raise InputError(f"bits must be a whole number from 2 to {_MOST_BIAS_BITS}, not {bits!r}")
    for name, kind in options.encodings.items():
        if name not in program.spans:
            raise InputError(
                f"there is no variable `{name}` to encode", hint=f"the variables are: {', '.join(program.spans)}"
            )
        if kind not in ENCODINGS:
            raise InputError(f"an encoding must be one of {', '.join(ENCODINGS)}, not {kind!r}")
