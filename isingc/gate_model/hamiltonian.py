"""A BQM as a PennyLane observable."""

from collections.abc import Hashable
from types import ModuleType
from typing import Any

import dimod

from isingc.errors import IsingcError


def import_pennylane() -> ModuleType:
    try:
        import pennylane
    except ImportError as error:
        raise IsingcError(
            f"the gate-model bridge needs PennyLane ({error})", hint="pip install 'isingc[pennylane]'"
        ) from None
    module: ModuleType = pennylane
    return module


def cost_hamiltonian(bqm: dimod.BinaryQuadraticModel) -> tuple[Any, list[Hashable]]:
    """A diagonal `pennylane.Hamiltonian`, and its wires, which are the BQM's labels in the BQM's order.

    A basis state has the energy of the sample that it spells, offset included: a measured 1 is a 1, or a spin of +1.
    """
    qml = import_pennylane()
    ising = bqm.change_vartype(dimod.SPIN, inplace=False)
    wires = list(bqm.variables)
    # In a list, so that a tuple names one wire and not several.
    z = {wire: qml.Z([wire]) for wire in wires}
    # Z is -1 on a measured 1, so a spin is -Z: fields change sign, and couplings do not.
    terms = [(-ising.linear[wire], z[wire]) for wire in wires]
    terms += [(coupling, z[u] @ z[v]) for u, v, coupling in ising.iter_quadratic() if coupling]
    terms.append((ising.offset, qml.Identity(wires[:1])))
    return qml.Hamiltonian([float(bias) for bias, _ in terms], [operator for _, operator in terms]), wires
