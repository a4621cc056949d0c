"""Checks of a circuit against the interpreter, and a way to run one pass alone."""

import math
import textwrap

import numpy as np
from array_programs import every_assignment

import isingc as ic
from isingc.circuit.gates import Constraint, Digits
from isingc.circuit.printer import format_circuit
from isingc.circuit.validator import validate
from isingc.context import Context, Options
from isingc.ir.interpreter import run
from isingc.lowering.lower import lower
from isingc.penalties.selection import choose_gadgets
from isingc.penalties.unweighted import UnweightedModel
from isingc.pipeline import PASSES
from isingc.verify.gadgets import check_gadgets

MOST_LISTED = 20_000


def some_assignments(program):
    """All of them, if they are few."""
    if math.prod(program.level_ranges[1].tolist()) <= MOST_LISTED:
        return every_assignment(program)
    return program.random_levels(np.random.default_rng(0), 500)


def check_meaning(circuit, levels=None):
    """The circuit is valid, accepts just the feasible assignments, and gives them their objective and outputs."""
    validate(circuit)
    program = circuit.program
    levels = some_assignments(program) if levels is None else levels
    outcome, state = run(program, levels), circuit.run(levels)
    accepted = np.ones(levels.shape[1], bool)
    for batch in (*circuit.gates, *circuit.constraints):
        if isinstance(batch, Constraint | Digits):
            accepted &= batch.holds(batch.inputs.at(state).data).all(axis=0)
    assert (accepted == outcome.feasible).all()
    energy = circuit.linear.at(state).floats()[0] + (circuit.left.at(state) * circuit.right.at(state)).floats().sum(0)
    assert np.allclose(energy[accepted], outcome.energy[accepted], rtol=1e-9, atol=1e-7)
    for name, forms in circuit.outputs.items():
        found, wanted = forms.at(state), outcome.outputs[name].reshape(len(forms), -1)[:, accepted]
        assert (found.plain()[:, accepted] == wanted).all() or (found.den > 1 or not found.is_exact) * np.allclose(
            found.floats()[:, accepted], wanted.astype(float)
        )
    return outcome.feasible


def check_every_pass(model, levels=None, **options):
    """`check_meaning` after each pass; then each gadget is proved, and just the feasible assignments are free."""
    circuit = lower(model.program, Context(Options(**options)))
    feasible = check_meaning(circuit, levels)
    for run_pass in PASSES:
        before, circuit = circuit, run_pass(circuit)
        if circuit is not before:
            check_meaning(circuit, levels)
    unweighted = UnweightedModel(circuit, choose_gadgets(circuit))
    state = unweighted.state(some_assignments(model.program) if levels is None else levels)
    assert (~unweighted.penalty.at(state, int(unweighted.starts[-1])).any(axis=0) == feasible).all()
    assert not check_gadgets(unweighted, np.random.default_rng(0)).unproved
    return unweighted


def after_pass(run_pass, source, **options):
    """The text of a program's circuit after that pass alone, without its declarations and line numbers."""
    before = lower(ic.parse(textwrap.dedent(source)).program, Context(Options(**options)))
    circuit = run_pass(before)
    check_meaning(circuit)
    lines = [line.split("  #")[0] for line in format_circuit(circuit).splitlines()]
    return [line for line in lines if not line.startswith(("binary", "one-hot", "domain-wall"))]


def rules_of(compiled):
    return compiled.report.to_dict()["rules"]
