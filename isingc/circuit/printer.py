"""A circuit as text, one item to a line, for people and tests. Declared bits have their labels; ancillas are `%n`."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Conjunction, Constraint, Digits, Gate, Maximum, Relation, Staircase
from isingc.errors import Location
from isingc.ir.numbers import Array, Numbers
from isingc.ir.postsolve import DERIVED
from isingc.ir.program import Program, element_names

_LONGEST_FRACTION = 10**6  # a larger denominator is easier to read as a decimal


def format_circuit(circuit: Circuit) -> str:
    names = [label for each in circuit.encoded for label in each.labels(circuit.program)]
    lines = [f"{kind} {' '.join(labels)}" for kind, labels in _declarations(circuit, names)]
    names += [""] * (circuit.pool.count - len(names))
    ancillas = [circuit.machine.bits] if circuit.machine else [gate.bits.ravel() for gate in circuit.gates]
    for number, bit in enumerate(bit for bits in ancillas for bit in bits.tolist()):
        names[bit] = f"%{number}"
    text = partial(_forms, names=names)

    if machine := circuit.machine:
        edges = zip(
            machine.bits.tolist(), machine.tail.tolist(), machine.head.tolist(), machine.level.tolist(), strict=True
        )
        lines += [f"{names[bit]} = edge({tail} -> {head}, level {level})" for bit, tail, head, level in edges]
    for gate in circuit.gates:
        inputs, place = text(gate.inputs), _place(gate.loc)
        for item, bits in enumerate(gate.bits.tolist()):
            own = ", ".join(inputs[item * gate.arity : (item + 1) * gate.arity])
            lines.append(f"{' '.join(names[bit] for bit in bits)} = {_definition(gate, item, own)}{place}")
    for constraint in circuit.constraints:
        condition = circuit.program.requirements[constraint.requirement]
        for item, (form, element) in enumerate(zip(text(constraint.inputs), constraint.elements.tolist(), strict=True)):
            lines.append(f"require {condition.element_name(element)}: {_condition(constraint, item, form)}")
    if circuit.program.objective:
        products = [f"({a}) ({b})" for a, b in zip(text(circuit.left), text(circuit.right), strict=True)]
        linear = text(circuit.linear)
        lines.append(f"minimize {' + '.join(products if products and linear == ['0'] else linear + products)}")
    for name, forms in circuit.outputs.items():
        lines += [f"{head} = {form}" for head, form in zip(_heads(circuit.program, name), text(forms), strict=True)]
    return "".join(f"{line}\n" for line in lines)


def _heads(program: Program, output: str) -> list[str]:
    """Presolve keeps the variables that it substituted in one more output."""
    if output == DERIVED and program.postsolve:
        return [f"defined {name}" for name in program.source.entry_names[program.postsolve.derived]]
    return [f"output {element}" for element in element_names(output, program.outputs[output].shape)]


def _declarations(circuit: Circuit, names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """A line for each group, and one for all the lone bits of a variable."""
    for each in circuit.encoded:
        bits = each.bits.ravel()
        firsts = bits * 0 if each.kind == "binary" else circuit.pool.first[bits]
        for group in np.split(bits, np.flatnonzero(np.diff(firsts)) + 1):
            yield each.kind, [names[bit] for bit in group.tolist()]


def _definition(gate: Gate, item: int, inputs: str) -> str:
    match gate:
        case Staircase():
            return f"({inputs} >= {_listed(gate.cuts[item])})"
        case Conjunction():
            return f"and({inputs.replace(' +', ',')})"
        case Digits():
            value = inputs if gate.divisor[item] == 1 else f"({inputs}) // {gate.divisor[item]}"
            return f"{type(gate).__name__.lower()}({value}; weights {_listed(gate.weights[item])})"
        case Maximum():
            return f"argmax and max({inputs}; weights {_listed(gate.weights[item])})"
    return f"{type(gate).__name__.lower()}({inputs})"


def _condition(constraint: Constraint, item: int, form: str) -> str:
    if isinstance(constraint, Relation):
        return f"{form} not in {{{_listed(np.flatnonzero(~constraint.allowed[item]))}}}"
    lo, hi = constraint.lo[item], constraint.hi[item]
    if lo == hi:
        return f"{form} {'!=' if constraint.excludes else '=='} {lo}"
    return f"{form} {'not in' if constraint.excludes else 'in'} {lo}..{hi}"


def _forms(forms: Affine, names: Sequence[str]) -> list[str]:
    coefs = _numbers(forms.coef)
    terms = [
        {"1": "", "-1": "-"}.get(coef, f"{coef} ") + names[bit]
        for coef, bit in zip(coefs, forms.cols.tolist(), strict=True)
    ]
    stops = forms.indptr.tolist()
    return [
        " + ".join(terms[start:stop] + [const] * (const != "0" or start == stop)).replace("+ -", "- ")
        for start, stop, const in zip(stops, stops[1:], _numbers(forms.const), strict=False)
    ]


def _numbers(numbers: Numbers) -> list[str]:
    if numbers.is_exact and numbers.den <= _LONGEST_FRACTION:
        return [str(Fraction(value, numbers.den)) for value in numbers.data.tolist()]
    return [f"{value + 0.0:.15g}" for value in numbers.floats().tolist()]


def _listed(values: Array) -> str:
    return ", ".join(map(str, values.tolist()))


def _place(loc: Location | None) -> str:
    return f"  # line {loc.line}" if loc else ""
