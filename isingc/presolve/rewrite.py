"""From what the rules found to a smaller program."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, alike, offsets
from isingc.errors import Location
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, positions
from isingc.ir.postsolve import DERIVED, Postsolve
from isingc.ir.program import Condition, Program
from isingc.presolve.parts import Layout, Part, join_one_hot_rows, lay_out, split_variable
from isingc.presolve.state import State
from isingc.presolve.substitution import Substitution


def rewrite(state: State) -> Program:
    """The same program if nothing was found. Requirements keep their order and shapes, so that names carry over."""
    program = state.program
    if not (state.domains.changes or state.is_absorbed.any() or program.has_domains):
        return program
    layout = lay_out(state)
    is_ranged_or_listed = np.ones(len(layout.first), bool)
    is_ranged_or_listed[state.defined] = is_ranged_or_listed[state.one_hot_rows.forms.cols] = False
    declared = np.array([each.count for each in program.variables], np.int64)
    is_changed = ~is_ranged_or_listed | (layout.count < declared[program.owners])
    if not is_changed.any():
        return program

    parts, substitution = list(join_one_hot_rows(state)), Substitution(program)
    changed, entries = set(program.owners[is_changed].tolist()), np.arange(len(is_changed))
    is_left = np.bincount(program.owners, is_ranged_or_listed) > 0
    for number in np.flatnonzero(is_left).tolist():
        variable = program.variables[number]
        own = entries[program.spans[variable.name]]
        if number in changed:
            parts += split_variable(variable, own[is_ranged_or_listed[own]], layout)
        else:
            parts.append(Part(variable, variable.name, variable, own))
    parts.sort(key=lambda part: int(part.covered[0]))
    for part in parts:
        if part.values is not program.variables[program.owners[part.covered[0]]]:
            substitution.assign(part.covered, part.values)
    _define(state, substitution)

    postsolve = _record(state, layout, parts)
    outputs = {name: substitution.rebuild(op) for name, op in program.outputs.items()}
    if len(postsolve.derived):
        outputs[DERIVED] = substitution.read(postsolve.derived, None)
    is_met, starts = _find_met_elements(state, layout), state.domains.key_starts
    return replace(
        program,
        variables=tuple(part.variable for part in parts),
        requirements=tuple(
            _rebuild_requirement(each, is_met[starts[number] : starts[number + 1]], substitution)
            for number, each in enumerate(program.requirements)
        ),
        preferences=tuple(replace(each, holds=substitution.rebuild(each.holds)) for each in program.preferences),
        objective=program.objective and substitution.rebuild(program.objective),
        outputs=outputs,
        held={},
        postsolve=postsolve,
    )


def _define(state: State, substitution: Substitution) -> None:
    """Gives each defined entry an op."""
    if not len(state.defined):
        return
    program, count, (lows, steps) = state.program, state.domains.entry_count, state.program.grids
    # An atom in a definition reads no defined entry, but other elements of its op may. Any value will do for those.
    for _, members in alike(state.is_whole[state.defined]):
        own = state.defined[members]
        anything = (lows[own] + steps[own] * Numbers(state.domains.lo[own])).reduced()
        substitution.assign(own, ops.Const((), own.shape, None, anything))

    # From levels and numerators to values.
    levels, atoms = state.definitions, state.linear.atoms
    is_entry = levels.cols < count
    starts, dens = np.array([(0, 1), *atoms.values()], object).T
    which = np.searchsorted(starts.astype(np.int64), levels.cols, side="right") - 1
    entries = np.where(is_entry, levels.cols, 0)
    scales = Numbers.of(np.where(is_entry, 1 / steps[entries].fractions(), dens[which]))
    terms = Affine.of_bits(levels.cols) - lows[entries] * Numbers(is_entry.astype(np.int64))
    values = (terms * (scales * levels.coef)).summed(levels.rows, len(levels)) + levels.const
    values = values * steps[state.defined] + lows[state.defined]

    holders = []
    # Rows of like length share an op, so that padding wastes little; integers stay apart, so that they stay whole.
    for _, members in alike(2 * np.frexp(values.lengths)[1] + state.is_whole[state.defined]):
        loc = program.variables[program.owners[state.defined[members[0]]]].loc
        holders.append((state.defined[members], _build_sums(values[members].reduced(), state, substitution, loc)))
    for own, holder in holders:
        substitution.assign(own, holder)


def _build_sums(forms: Affine, state: State, substitution: Substitution, loc: Location | None) -> Op:
    """An op with one element for each form, whose columns stand for values."""
    const = ops.Const((), (len(forms),), loc, forms.const)
    if not len(forms.cols):
        return const
    columns, picks = np.unique(forms.cols, return_inverse=True)
    entries = columns[columns < state.domains.entry_count]
    sources = [substitution.read(entries, loc)] if len(entries) else []
    for op, (start, _) in state.linear.atoms.items():
        elements = columns[(start <= columns) & (columns < start + op.size)] - start
        if len(elements):
            sources.append(ops.Gather((substitution.rebuild(op),), elements.shape, loc, elements))
    width = int(forms.lengths.max())
    is_term = np.arange(width) < forms.lengths[:, None]
    index, weights = np.zeros(is_term.shape, np.int64), np.zeros(is_term.shape, forms.coef.data.dtype)
    index[is_term], weights[is_term] = picks, forms.coef.data
    picked = ops.Gather(tuple(sources), index.shape, loc, index)
    terms = ops.Multiply((picked, ops.Const((), index.shape, loc, Numbers(weights, forms.den))), index.shape, loc)
    return ops.Add((ops.Sum((terms,), const.shape, loc), const), const.shape, loc)


def _find_met_elements(state: State, layout: Layout) -> Array:
    """For each key, whether every assignment of the new program meets it."""
    is_met = state.is_absorbed | ((state.filtered >= 0) & layout.is_exact[state.filtered])
    keys = int(state.domains.key_starts[-1])
    clauses = np.bincount(state.clause_keys, minlength=keys)
    return np.asarray((clauses > 0) & (np.bincount(state.clause_keys[is_met], minlength=keys) == clauses))


def _rebuild_requirement(requirement: Condition, is_met: Array, substitution: Substitution) -> Condition:
    holds = requirement.holds if is_met.all() else substitution.rebuild(requirement.holds)
    return waive(replace(requirement, holds=holds), is_met)


def waive(requirement: Condition, is_waived: Array) -> Condition:
    """The requirement, with 1 in place of some of its flat elements."""
    holds, shape, loc = requirement.holds, requirement.holds.shape, requirement.holds.loc
    if is_waived.all():
        holds = ops.Const((), shape, loc, Numbers(np.ones(shape, np.int64)))
    elif is_waived.any():
        index = np.where(is_waived.reshape(shape), len(is_waived), positions(shape))
        holds = ops.Gather((holds, ops.Const((), (), loc, Numbers(1))), shape, loc, index)
    return replace(requirement, holds=holds)


def _record(state: State, layout: Layout, parts: list[Part]) -> Postsolve:
    def join(arrays: list[Array]) -> Array:
        return np.concatenate([np.zeros(0, np.int64), *(array.ravel() for array in arrays)])

    sizes, listed = [part.variable.size for part in parts], [part for part in parts if part.levels is not None]
    entries = join([part.covered if part.keys is None else np.full(len(part.keys), -1) for part in parts])
    stride = np.where(entries >= 0, layout.stride[entries], 0)
    counts = np.repeat([part.variable.count for part in parts], sizes)
    enforced, keys = np.full((len(entries), 2), -1), join([part.keys for part in parts if part.keys is not None])
    requirements = np.searchsorted(state.domains.key_starts, keys, side="right") - 1
    enforced[entries < 0] = np.column_stack([requirements, keys - state.domains.key_starts[requirements]])
    return Postsolve(
        source=state.program,
        owners={part.variable.name: part.owner for part in parts},
        entries=entries,
        first=layout.first[entries],
        stride=stride,
        option_starts=offsets(counts * (stride == 0)),
        option_entries=join([p.covered.repeat(p.variable.count if p.keys is None else 1) for p in listed]),
        option_levels=join([part.levels for part in listed if part.levels is not None]),
        enforced=enforced,
        derived=np.delete(np.arange(len(layout.first)), entries[stride > 0]),
    )
