"""`exact`: the lowest states of a model, with proof."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dimod
from dwave.samplers import TreeDecompositionSolver

from isingc.errors import LimitError
from isingc.hardware.treewidth import elimination_order
from isingc.limits import MAX_EXACT_VARIABLES, MAX_EXACT_WIDTH
from isingc.sampling.samplers.base import Sampler

_NUDGE = 1e-12


@contextmanager
def connect(name: str) -> Iterator[Sampler]:
    yield Sampler.wrapping(LowestStatesSampler(), name, is_exact=True, is_size_limited=True)


class LowestStatesSampler(dimod.Sampler):  # type: ignore[misc]
    """Dynamic programming over a tree decomposition: each of the `num_reads` lowest states, once."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {"num_reads": []}

    @property
    def properties(self) -> dict[str, int]:
        return {"max_treewidth": MAX_EXACT_WIDTH}

    def sample(self, bqm: dimod.BinaryQuadraticModel, *, num_reads: int = 1, **unknown: Any) -> dimod.SampleSet:
        self.remove_unknown_kwargs(**unknown)
        order = elimination_order(bqm)
        if order is None:
            raise LimitError(
                f"this model ({bqm.num_variables:,} variables, {bqm.num_interactions:,} couplers) is too large to "
                f"solve exactly: the limits are {MAX_EXACT_VARIABLES:,} variables and a treewidth of {MAX_EXACT_WIDTH}",
                hint="use the sampler `sa`",
            )
        nudged = bqm.copy()
        for variable in bqm.variables:  # the solver would list only one state of a bit that nothing depends on
            if not bqm.degree(variable) and not bqm.get_linear(variable):
                nudged.set_linear(variable, _NUDGE)
        found = TreeDecompositionSolver().sample(nudged, num_reads=num_reads, elimination_order=order)
        return dimod.SampleSet.from_samples_bqm((found.record.sample, found.variables), bqm)
