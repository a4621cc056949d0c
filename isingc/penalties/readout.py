"""The decoding matrices: each variable and output as an affine function of the BQM's bits."""

from dataclasses import dataclass

import numpy as np

from isingc.circuit.affine import Affine, first_of_runs, runs
from isingc.circuit.circuit import Circuit
from isingc.ir.numbers import Array
from isingc.ir.op import Shape
from isingc.ir.postsolve import DERIVED, Postsolve
from isingc.penalties.unweighted import UnweightedModel

# A variable whose elements differ goes by the last of these that any of them has.
_KINDS = ("fixed", "defined", "binary", "domain-wall", "one-hot", "state machine")


@dataclass(frozen=True, eq=False)
class Readout:
    """Plain data. Columns count the BQM's variables in order, and `bits` is (variables, batch) throughout."""

    encodings: dict[str, str]  # by variable: one of `_KINDS`, or held
    level_forms: Affine  # one row per entry of an assignment
    indicators: Affine  # for each entry that can fail to spell a value, one row per level
    indicator_entries: Array  # the entry of each of those rows; an entry's rows stand together
    output_forms: dict[str, tuple[Affine, Shape]]
    indicator_levels: Array | None = None  # the level of each indicator; None if each entry has one for every level
    level_ranges: tuple[Array, Array] | None = None  # the program's

    def _are_spelt(self, marks: Array) -> tuple[Array, Array]:
        """Each entry's first indicator, and whether just one of its indicators is 1 and the others 0."""
        firsts = first_of_runs(self.indicator_entries)
        return firsts, (np.add.reduceat(np.abs(marks), firsts) if len(firsts) else marks) == 1

    def levels(self, bits: Array) -> Array:
        """The assignments (entries, batch), with -1 where the bits spell no value."""
        levels = self.level_forms.at(bits).floor().data
        if self.level_ranges is not None:
            # Where gadgets are broken, a defined entry can leave its range. Clipped, it fails its equality.
            first, counts = (part[:, None] for part in self.level_ranges)
            levels = levels.clip(first, first + counts - 1)
        levels = levels.astype(np.int64)
        firsts, are_spelt = self._are_spelt(self.indicators.at(bits).data)
        entries = self.indicator_entries[firsts]
        levels[entries] = np.where(are_spelt, levels[entries], -1)
        return levels

    def candidates(self, bits: Array) -> dict[int, Array]:
        """For each entry that spells no value in some sample, the levels (count, batch) that its bits point to."""
        marks = self.indicators.at(bits).data
        firsts, are_spelt = self._are_spelt(marks)
        stops = np.append(firsts[1:], len(marks))
        unspelt = np.flatnonzero(~are_spelt.all(axis=1))
        found = {}
        for rows in map(slice, firsts[unspelt], stops[unspelt]):
            levels = np.arange(rows.stop - rows.start) if self.indicator_levels is None else self.indicator_levels[rows]
            pointed = found[int(self.indicator_entries[rows.start])] = np.zeros((levels[-1] + 1, bits.shape[1]), bool)
            pointed[levels] = marks[rows] > 0
        return found

    def outputs(self, bits: Array) -> dict[str, Array]:
        batch = bits.shape[1]
        return {
            name: forms.at(bits).plain().reshape(*shape, batch) for name, (forms, shape) in self.output_forms.items()
        }


def readout_of(unweighted: UnweightedModel) -> Readout:
    circuit, program = unweighted.circuit, unweighted.circuit.program

    def compact(forms: Affine) -> Affine:
        return Affine(forms.indptr, np.searchsorted(unweighted.bits, forms.cols), forms.coef, forms.const)

    counts = program.level_ranges[1]
    kinds, parts, marked = np.full(len(counts), _KINDS.index("fixed")), [], [counts[:0]]
    for each in circuit.encoded:
        span = program.spans[each.variable.name]
        kinds[span] = _KINDS.index(each.kind)
        if (indicators := each.indicators()) is not None:
            parts.append(indicators)
            marked.append(np.arange(span.start, span.stop))
    if machine := circuit.machine:
        parts.append(machine.indicators(counts))
        marked.append(machine.entries)
        kinds[machine.entries] = _KINDS.index("state machine")
    spelt = np.concatenate(marked)
    entries, levels = np.repeat(spelt, counts[spelt]), runs(0 * spelt, counts[spelt])
    level_forms, indicators, source = circuit.levels, Affine.concatenate(parts), program.source
    if postsolve := program.postsolve:
        level_forms, kinds = _restore_levels(circuit, postsolve), _restore_kinds(kinds, counts, postsolve)
        rows = np.flatnonzero(postsolve.entries[entries] >= 0)  # in a one-hot row, any bits are values
        indicators, (entries, levels) = indicators[rows], postsolve.options(entries[rows], levels[rows])
    by_variable = np.zeros(len(source.variables), int)
    np.maximum.at(by_variable, source.owners, kinds)
    encodings = {name: _KINDS[kind] for name, kind in zip(source.spans, by_variable.tolist(), strict=True)}
    return Readout(
        encodings=encodings | dict.fromkeys(source.held, "held"),
        level_forms=compact(level_forms),
        level_ranges=source.level_ranges,
        indicators=compact(indicators),
        indicator_entries=entries,
        indicator_levels=levels,
        output_forms={name: (compact(circuit.outputs[name]), op.shape) for name, op in source.outputs.items()},
    )


def _restore_levels(circuit: Circuit, postsolve: Postsolve) -> Affine:
    """The level of each entry of the user's program."""
    ranged, derived = postsolve.ranged, postsolve.derived
    parts = [(postsolve.entries[ranged], circuit.levels[ranged] * postsolve.stride[ranged] + postsolve.first[ranged])]
    if len(derived):
        lows, steps = (part[derived] for part in postsolve.source.grids)
        parts.append((derived, ((circuit.outputs[DERIVED] - lows) * steps.reciprocal()).reduced()))
    return Affine.concatenate([forms for _, forms in parts])[np.argsort(np.concatenate([rows for rows, _ in parts]))]


def _restore_kinds(kinds: Array, counts: Array, postsolve: Postsolve) -> Array:
    restored = np.full(len(postsolve.source.owners), _KINDS.index("defined"))
    restored[postsolve.entries[postsolve.ranged]] = kinds[postsolve.ranged]
    restored[postsolve.option_entries] = np.repeat(kinds, counts * (postsolve.stride == 0))
    return restored
