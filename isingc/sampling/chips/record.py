"""The reads of a run on a chip."""

from isingc.artifact import Artifact
from isingc.ir.numbers import Array
from isingc.sampling.rounds import History


class Record(History):
    """A history that keeps the reads too, since the sampler's own rows are qubits.

    Attributes:
        bits: Each round's reads, one in each column.
        energies: The program's energy for each of them, infinite where it is infeasible.
    """

    def __init__(self, artifact: Artifact) -> None:
        super().__init__(artifact)
        self.bits: list[Array] = []
        self.energies: list[Array] = []

    def add(self, bits: Array, energies: Array, kind: str, weight: float) -> None:
        self.bits.append(bits)
        self.energies.append(energies)
        super().add(bits, energies, kind, weight)
