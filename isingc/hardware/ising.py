"""A spin model as arrays, and its ways to and from dimod."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from isingc.errors import InputError
from isingc.hardware.graphs import Floats, Graph, Ints


class Ising(NamedTuple):
    """The energy `offset + h @ s + sum(j * s[first] * s[second])`."""

    h: Floats
    first: Ints
    second: Ints
    j: Floats
    offset: float

    @classmethod
    def from_bqm(cls, bqm: Any) -> "Ising":
        """Spins follow `bqm.variables`. Couplers are sorted, lower end first; those of zero bias are left out."""
        import dimod

        # In float64: float32 biases would round when they change vartype.
        exact = bqm if bqm.dtype == np.float64 else dimod.BinaryQuadraticModel(bqm, dtype=np.float64)
        spin = exact.change_vartype(dimod.SPIN, inplace=False)
        h, (rows, columns, j), offset = spin.to_numpy_vectors(list(bqm.variables))
        if not np.isfinite(np.abs(h).sum() + np.abs(j).sum() + offset):
            raise InputError("the model has a bias that is infinite or not a number")
        first, second = np.sort([rows, columns], axis=0).astype(np.int64)
        kept = np.lexsort([second, first])
        kept = kept[j[kept] != 0]
        return cls(h, first[kept], second[kept], j[kept], float(offset))

    def to_bqm(self, labels: Sequence[Hashable]) -> Any:
        import dimod

        return dimod.BinaryQuadraticModel.from_numpy_vectors(
            self.h, (self.first, self.second, self.j), self.offset, dimod.SPIN, variable_order=labels
        )

    def upper(self) -> Any:
        """The couplers, as a sparse matrix."""
        from scipy.sparse import csr_array

        return csr_array((self.j, (self.first, self.second)), (len(self.h),) * 2)

    def graph(self) -> Graph:
        return Graph.from_edges(len(self.h), self.first, self.second)

    def without_lone_spins(self) -> tuple["Ising", Ints]:
        """The model on the spins that have couplers, and which those are."""
        kept, ends = np.unique(np.concatenate([self.first, self.second]), return_inverse=True)
        first, second = ends.reshape(2, -1)
        return Ising(self.h[kept], first, second, self.j, 0.0), kept

    def induced(self, spins: Ints) -> "Ising":
        """The model on these spins alone, which must be in order."""
        is_kept = np.isin(self.first, spins) & np.isin(self.second, spins)
        first, second = (np.searchsorted(spins, ends[is_kept]) for ends in (self.first, self.second))
        return Ising(self.h[spins], first, second, self.j[is_kept], 0.0)

    def scaled(self, factor: float) -> "Ising":
        return self._replace(h=self.h * factor, j=self.j * factor, offset=self.offset * factor)

    def sum_at_spins(self, per_coupler: Floats) -> Floats:
        ends = np.concatenate([self.first, self.second])
        return np.bincount(ends, np.tile(per_coupler, 2), minlength=len(self.h)).astype(np.float64)
