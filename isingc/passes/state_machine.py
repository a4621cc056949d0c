"""A circuit that reaches few states, as a state machine: one bit for each (step, state, level).

Step t reads one entry of the assignment. The state after it is what later steps need to know: the part so far of every
sum that is not yet complete. Recurrences are thus found from dataflow alone.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, alike, item_rows, offsets, reduce_runs
from isingc.circuit.bits import Bits, Origin
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Batch, Constraint, Digits, Flow, Gate
from isingc.circuit.magnitudes import needs_long_integers
from isingc.circuit.reach import Reach, distinct_columns
from isingc.circuit.state_machine import StateMachine
from isingc.context import Context
from isingc.errors import InfeasibleError, Location
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers
from isingc.ir.ops import Const
from isingc.ir.program import Condition, Program

# Exploring takes a dense product of sums and edges at each step, so larger programs are not even tried.
_MOST_STEPS, _MOST_LEVELS, _MOST_SUMS = 1_024, 64, 50_000
_MOST_STATES = 1_024  # at one step; where states multiply, this gives up long before the edges run out
_MOST_PRODUCTS = 10**10  # at one step, about a second; a wide network would take minutes to show too many states


class _Entry(NamedTuple):
    number: int  # in an assignment
    bits: Array
    spellings: Array  # (bits, levels)


@dataclass(frozen=True, eq=False)
class _Layer:
    """The edges of one step. Every array runs over them, along its last axis."""

    source: Array
    level: Array
    target: Array
    cost: Array
    values: Array  # of the circuit's bits that are settled at this step

    def take(self, edges: Array) -> "_Layer":
        return _Layer(*(part[..., edges] for part in vars(self).values()))


def as_machine(circuit: Circuit, most_edges: int) -> Circuit | None:
    """Afterwards there are no gates, and flow is the only constraint. None if that takes too many edges."""
    if needs_long_integers(circuit):  # the costs of the edges are added up in floats
        return None
    batches: list[Batch] = [*circuit.gates, *circuit.constraints]
    sums = Affine.concatenate([batch.inputs for batch in batches])
    objective = circuit.objective_numerators()
    entries = _entries(circuit, sums)
    if not entries or len(sums) + len(circuit.left) > _MOST_SUMS:
        return None
    explored = _explore(circuit, batches, entries, objective, most_edges)
    if explored is None:
        return None
    layers, step_of = explored
    return _rebuilt(circuit, entries, _without_dead_ends(layers), step_of, objective)


def _entries(circuit: Circuit, sums: Affine) -> list[_Entry]:
    """In the order in which the circuit first reads them."""
    encoded = circuit.encoded
    if sum(len(each.bits) for each in encoded) > _MOST_STEPS or any(e.variable.count > _MOST_LEVELS for e in encoded):
        return []
    entries = [
        _Entry(circuit.program.spans[each.variable.name].start + element, bits, spellings)
        for each in encoded
        for spellings in each.spell(np.arange(each.variable.count)[None]).astype(np.uint8)
        for element, bits in enumerate(each.bits)
    ]
    first_read = np.full(circuit.pool.count, len(sums))
    np.minimum.at(first_read, sums.cols, sums.rows)
    return sorted(entries, key=lambda entry: first_read[entry.bits].min())


def _explore(
    circuit: Circuit, batches: list[Batch], entries: list[_Entry], objective: tuple[Affine, ...], most_edges: int
) -> tuple[list[_Layer], Array] | None:
    linear, left, right = objective
    step_of = np.full(circuit.pool.count, -1)
    for step, entry in enumerate(entries):
        step_of[entry.bits] = step

    def last_step(forms: Affine) -> Array:
        return reduce_runs(np.maximum, step_of[forms.cols], forms.indptr)

    due_parts, work, start = [], [list[tuple[Batch, Array]]() for _ in entries], 0
    for batch in batches:
        due = last_step(batch.inputs).reshape(len(batch), batch.arity).max(axis=1)
        if isinstance(batch, Gate):
            step_of[batch.bits] = due[:, None]
        for step, items in alike(due):
            work[step].append((batch.take(items), start + item_rows(items, batch.arity)))
        due_parts.append(np.repeat(due, batch.arity))
        start += len(batch.inputs)
    product_due = np.maximum(last_step(left), last_step(right))
    due = np.concatenate([*due_parts, product_due, product_due])
    sums = Affine.concatenate([*(batch.inputs for batch in batches), left, right])
    begun = np.where(sums.lengths > 0, reduce_runs(np.minimum, step_of[sums.cols], sums.indptr), due)
    matrix, const, prices = sums.matrix(len(step_of)), sums.const.floats(), linear.matrix(len(step_of)).toarray()[0]

    layers, edges = [], 0
    pending, partial = np.zeros(0, np.int64), np.zeros((0, 1))
    for step, entry in enumerate(entries):
        source, level = np.divmod(np.arange(partial.shape[1] * entry.spellings.shape[1]), entry.spellings.shape[1])
        edges += len(source)
        if edges > most_edges or partial.shape[1] > _MOST_STATES:
            return None
        active, bits = np.flatnonzero((begun <= step) & (step <= due)), np.flatnonzero(step_of == step)
        if len(source) * len(active) * len(bits) > _MOST_PRODUCTS:
            return None
        block, values = matrix[active][:, bits].toarray(), np.zeros((len(bits), len(source)))
        before = np.repeat(const[active, None], len(source), axis=1)
        before[np.searchsorted(active, pending)] = partial[:, source]
        values[np.searchsorted(bits, entry.bits)] = entry.spellings[:, level]
        is_allowed = np.ones(len(source), bool)
        for batch, rows in work[step]:
            rows = np.searchsorted(active, rows)
            inputs = np.rint(before[rows] + block[rows] @ values).astype(np.int64)
            if isinstance(batch, Gate):
                values[np.searchsorted(bits, batch.bits.ravel())] = batch.outputs(inputs)
            if isinstance(batch, Constraint | Digits):
                is_allowed &= batch.holds(inputs).all(axis=0)
        after = before + block @ values + 0.0  # which turns -0.0 into 0.0, so that equal states have equal bytes
        lefts = start + np.flatnonzero(product_due == step)
        products = after[np.searchsorted(active, lefts)] * after[np.searchsorted(active, lefts + len(left))]
        allowed = np.flatnonzero(is_allowed)
        if not len(allowed):
            raise InfeasibleError("no assignment meets all the requirements", circuit.constraints[-1].loc)
        pending, partial = active[due[active] > step], after[due[active] > step][:, allowed]
        first, target = distinct_columns(partial)
        partial, cost = partial[:, first], prices[bits] @ values + products.sum(axis=0)
        layers.append(
            _Layer(source[allowed], level[allowed], target, cost[allowed], values[:, allowed].astype(np.uint8))
        )
    return layers, step_of


def _without_dead_ends(layers: list[_Layer]) -> list[_Layer]:
    """Afterwards, every edge lies on a whole path."""
    kept = [layers[-1]]
    for layer in reversed(layers[:-1]):
        kept.append(layer.take(np.flatnonzero(np.isin(layer.target, kept[-1].source))))
    return kept[::-1]


def _rebuilt(
    circuit: Circuit, entries: list[_Entry], layers: list[_Layer], step_of: Array, objective: tuple[Affine, ...]
) -> Circuit:
    places = [*(batch.loc for batch in (*circuit.gates, *circuit.constraints)), circuit.encoded[0].variable.loc]
    pool, loc = Bits(), places[0]
    starts = offsets(np.array([len(layer.source) for layer in layers]))
    edges = pool.new(Origin("edge", loc), int(starts[-1]), 1)[:, 0]
    step = np.repeat(np.arange(len(layers)), np.diff(starts))
    columns = zip(*((layer.source, layer.level, layer.target, layer.cost) for layer in layers), strict=True)
    source, level, target, cost = map(np.concatenate, columns)
    nodes, tail = np.unique((step << 32) + source, return_inverse=True)
    head = np.searchsorted(nodes, ((step + 1) << 32) + target)  # past the last node, for the last step

    # Each old bit is the sum of the edges that set it.
    cells = [np.nonzero(layer.values) for layer in layers]
    old = np.concatenate([np.flatnonzero(step_of == number)[rows] for number, (rows, _) in enumerate(cells)])
    new = np.concatenate([start + own for start, (_, own) in zip(starts, cells, strict=False)])
    as_edges = Affine.from_terms(old, new, np.ones(len(old), np.int64), len(step_of))

    def substituted(forms: Affine) -> Affine:
        return (as_edges[forms.cols] * forms.coef).summed(forms.rows, len(forms)) + forms.const

    # A path has one edge at each step, so each step's least cost can move into the constant.
    floors = np.minimum.reduceat(cost, starts[:-1])
    if (cost == floors[step]).all():  # under annealing, stray pieces of path shrink away only if edges cost something
        floors -= circuit.objective_den or 1
    cost, const = cost - floors[step], objective[0].const.floats() + floors.sum()
    is_whole = circuit.objective_den is not None and max(cost.max(), abs(const[0])) < FLOAT64_EXACT
    den = circuit.objective_den or 1
    prices, offset = (Numbers(x.astype(np.int64), den) if is_whole else Numbers(x / den) for x in (cost, const))
    nothing, context = Affine.concatenate([]), Context(circuit.context.options, circuit.context.log)
    context.log.note("state machine", 1, loc)
    machine = StateMachine(np.array([entry.number for entry in entries]), step, level, tail, head)
    reach = Reach(pool, 0)
    reach.largest = circuit.reach.largest  # for the report
    program, flow = _with_flow(circuit.program, machine, loc)
    return replace(
        circuit,
        program=program,
        reach=reach,
        context=context,
        pool=pool,
        encoded=(),
        machine=machine,
        levels=substituted(circuit.levels),
        gates=(),
        constraints=(flow,),
        linear=Affine.weighted(edges[None], prices[None]) + offset,
        left=nothing,
        right=nothing,
        outputs={name: substituted(forms) for name, forms in circuit.outputs.items()},
    )


def _with_flow(program: Program, machine: StateMachine, loc: Location | None) -> tuple[Program, Flow]:
    """The flow constraints, and the program with a requirement that lends them a name. Every assignment meets it."""
    surpluses = machine.surpluses()
    nodes = np.arange(len(surpluses))
    condition = Condition("state machine", Const((), nodes.shape, loc, Numbers(np.ones_like(nodes))), loc)
    is_start = (nodes == 0).astype(np.int64)
    flow = Flow(
        surpluses, loc, condition.name, nodes, len(program.requirements), is_start, is_start, *surpluses.extremes()
    )
    return replace(program, requirements=(*program.requirements, condition)), flow
