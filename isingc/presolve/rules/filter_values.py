"""A nonlinear requirement on one open entry, such as `price[k] <= 5` or `n % 3 == 0`, is tried at each level."""

import operator

import numpy as np

from isingc.circuit.linear import is_linear
from isingc.ir import ops
from isingc.ir.demands import Demand
from isingc.ir.interpreter import run_ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, schedule
from isingc.presolve.state import State
from isingc.presolve.support import find_support

_RELATIONS = ops.RELATIONS | {"<": operator.lt, "<=": operator.le}
_MOST_VALUES = 2**22  # of all ops at all levels, which bounds the memory


def filter_values(state: State) -> int:
    """Afterwards such an entry has a hole at each level where the requirement fails."""
    domains, before = state.domains, state.domains.changes
    if not state.linear.atoms and domains.mark_base.max() < 0:
        return 0
    order = schedule(demand.op for demand in state.demands)
    if not state.spend(sum(op.size for op in order)):
        return 0
    nonlinear = set[Op]()
    for op in order:
        if not op.is_constant and (not is_linear(op) or not nonlinear.isdisjoint(op.operands)):
            nonlinear.add(op)
    support = find_support(nonlinear.intersection(demand.op for demand in state.demands), domains)
    for number, demand in enumerate(state.demands):
        if demand.op in support:
            first, last = support[demand.op]
            entries, clauses = first[demand.rows].min(axis=1), state.clauses_of(number)
            rows = np.flatnonzero((entries == last[demand.rows].max(axis=1)) & (state.filtered[clauses] < 0))
            rows = rows[domains.can_mark(entries[rows])]
            if len(rows):
                _filter(state, demand._replace(rows=demand.rows[rows]), entries[rows], clauses[rows])
    return domains.changes - before


def _filter(state: State, demand: Demand, entries: Array, clauses: Array) -> None:
    """All entries step through their levels together, since each clause sees only its own."""
    domains, order = state.domains, schedule([demand.op])
    count = int((domains.hi - domains.lo)[entries].max()) + 1
    work = count * sum(op.size for op in order if not op.is_constant)
    if work > _MOST_VALUES or not state.spend(work):
        return

    def step_through(which: Array | slice) -> Array:
        return np.asarray(np.minimum(domains.lo[which, None] + np.arange(count), domains.hi[which, None]))

    values: dict[Op, Numbers] = {
        op: op.at(step_through(state.program.spans[op.name]).reshape(*op.shape, count))
        for op in order
        if isinstance(op, ops.Variable)
    }
    run_ops(order, values)
    terms = values[demand.op].reshape(demand.op.size, -1)[demand.rows]
    excess = terms.summed(lambda data: data.sum(axis=1), demand.rows.shape[1]) - Numbers(demand.target)
    rows, steps = np.nonzero(np.broadcast_to(~_RELATIONS[demand.relation](excess.data, 0), (len(entries), count)))
    domains.remove(entries[rows], step_through(entries)[rows, steps], state.clause_keys[clauses[rows]])
    state.filtered[clauses] = entries
