"""The check that an imported module is the function that PyTorch computes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from isingc.errors import InputError
from isingc.interop.networks.agreement import drawn, evaluated, stand_in
from isingc.interop.networks.calling import call
from isingc.interop.networks.precision import Precision
from isingc.ir.numbers import Array
from isingc.ir.op import constant
from isingc.model.expr import Expr

if TYPE_CHECKING:
    from isingc.interop.networks.pytorch import Module

_RANDOM_PROBES = 29
_TOLERANCE = 1e-4  # of an output's largest value; float32 loses about a hundredth of that in a deep network
_NUDGES = 8  # a tie falls on either side, so that all of these miss it once in 256


def choose_probes(arguments: Sequence[Expr]) -> list[Array]:
    """Values that each argument can take, along a last axis: random ones, and each element's least, median and most."""
    if all(argument.is_constant for argument in arguments):
        return [constant(argument.op).floats() for argument in arguments]
    values, probes = drawn(arguments), []
    for argument in arguments:
        batch = (constant(argument.op) if argument.is_constant else values[argument.op]).floats()
        corners = np.sort(batch, -1)[..., [0, batch.shape[-1] // 2, -1]]
        probes.append(np.concatenate([corners, batch[..., np.arange(_RANDOM_PROBES) % batch.shape[-1]]], -1))
    return probes


def check_import(module: "Module", probes: Sequence[Array]) -> None:
    """Refuses a module whose exported graph, run without rounding, gives other results than the module does.

    The graph is run exactly and PyTorch in float32, so they may rightly differ where a value lies on a threshold. A
    difference is put down to that only if PyTorch's own result is as unsteady there, and only for a minority of probes.
    """
    ours, theirs = _run_graph(module, probes), module.run(probes)
    if [each.shape for each in ours] != [each.shape for each in theirs]:
        raise InputError(f"the export of {module.name} has other outputs than the module, so it cannot be imported")
    for number, (found, expected) in enumerate(zip(ours, theirs, strict=True)):
        errors = np.abs(found - expected)
        allowed = _TOLERANCE * np.abs(expected).max(0, initial=0, where=np.isfinite(expected)) + _TOLERANCE**2
        is_wrong = ~(errors <= allowed).all(0)
        if not is_wrong.any():
            continue
        if len(is_wrong) == 1 or is_wrong.mean() < 0.5 or (errors <= _TOLERANCE * 100).all():
            nudged = np.array([module.run(probes, seed)[number] for seed in range(_NUDGES)])
            is_wrong &= ~(errors.max(0) <= 4 * np.abs(nudged - expected).max((0, 1)))
        if is_wrong.any():
            probe = int(is_wrong.argmax())
            element = int(errors[:, probe].argmax())
            shown = ", ".join(np.array2string(each[..., probe].ravel(), threshold=12, precision=4) for each in probes)
            raise InputError(
                f"{module.name} would import as a different function: on {shown}, PyTorch gives"
                f" {expected[element, probe]:.6g} for element {element} of output {number}, but its export gives"
                f" {found[element, probe]:.6g}",
                hint="an export cannot follow state that changes between calls, randomness, or writes through `.data`",
            )


def _run_graph(module: "Module", probes: Sequence[Array]) -> list[Array]:
    pairs = [stand_in(np.moveaxis(each, -1, 0)) for each in probes]
    arguments = [unknown for unknown, _ in pairs]
    outputs = call(module.graph_for(tuple(argument.shape for argument in arguments)), arguments, Precision())
    results = evaluated(outputs, {unknown.op: values for unknown, values in pairs}, loosely=True)
    return [each.floats().reshape(-1, each.shape[-1]) for each in results]
