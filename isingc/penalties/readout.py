"""The decoding matrices: each variable and output as an affine function of the BQM's bits."""

from dataclasses import dataclass

import numpy as np

from isingc.circuit.affine import Affine, first_of_runs, offsets
from isingc.ir.numbers import Array
from isingc.ir.op import Shape
from isingc.penalties.unweighted import UnweightedModel


@dataclass(frozen=True, eq=False)
class Readout:
    """Plain data. Columns count the BQM's variables in order, and `bits` is (variables, batch) throughout."""

    encodings: dict[str, str]  # by variable: one-hot, domain-wall, binary, state machine or held
    level_forms: Affine  # one row per entry of an assignment
    indicators: Affine  # for each entry that can fail to spell a value, one row per level
    indicator_entries: Array  # the entry of each of those rows; an entry's rows stand together
    output_forms: dict[str, tuple[Affine, Shape]]

    def _are_spelt(self, marks: Array) -> tuple[Array, Array]:
        """Each entry's first indicator, and whether just one of its indicators is 1 and the others 0."""
        firsts = first_of_runs(self.indicator_entries)
        return firsts, (np.add.reduceat(np.abs(marks), firsts) if len(firsts) else marks) == 1

    def levels(self, bits: Array) -> Array:
        """The assignments (entries, batch), with -1 where the bits spell no value."""
        levels = self.level_forms.at(bits).data.astype(np.int64)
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
        return {int(self.indicator_entries[firsts[n]]): marks[firsts[n] : stops[n]] > 0 for n in unspelt}

    def outputs(self, bits: Array) -> dict[str, Array]:
        batch = bits.shape[1]
        return {
            name: forms.at(bits).plain().reshape(*shape, batch) for name, (forms, shape) in self.output_forms.items()
        }


def readout_of(unweighted: UnweightedModel) -> Readout:
    circuit, program = unweighted.circuit, unweighted.circuit.program

    def compact(forms: Affine) -> Affine:
        return Affine(forms.indptr, np.searchsorted(unweighted.bits, forms.cols), forms.coef, forms.const)

    encodings = dict.fromkeys(program.spans, "held")
    parts, entries = [], [np.zeros(0, np.int64)]
    for each in circuit.encoded:
        encodings[each.variable.name], span = each.kind, program.spans[each.variable.name]
        if (indicators := each.indicators()) is not None:
            parts.append(indicators)
            entries.append(np.repeat(np.arange(span.start, span.stop), each.variable.count))
    if walk := circuit.walk:
        counts, edges = program.level_ranges[1][walk.entries], np.arange(len(walk.step))
        parts.append(
            Affine.from_terms(offsets(counts)[walk.step] + walk.level, edges, 0 * edges + 1, int(counts.sum()))
        )
        entries.append(np.repeat(walk.entries, counts))
        encodings |= {name: "state machine" for name, span in program.spans.items() if span.start in walk.entries}
    outputs = {name: (compact(forms), program.outputs[name].shape) for name, forms in circuit.outputs.items()}
    return Readout(
        encodings, compact(circuit.levels), compact(Affine.concatenate(parts)), np.concatenate(entries), outputs
    )
