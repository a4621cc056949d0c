"""`embed`: from a BQM and a chip to a physical model, with its way back."""

import io
import math
import os
import time
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from isingc.clock import Clock
from isingc.errors import EmbeddingError, InputError
from isingc.files import PathLike
from isingc.hardware.graphs import Graph
from isingc.hardware.ising import Ising
from isingc.hardware.layout import Layout, lay_out
from isingc.hardware.packing import place_copies
from isingc.hardware.physical import ChainStrength, check_strength, physical_model
from isingc.hardware.ranges import HEADROOM, demands
from isingc.hardware.report import EmbeddingReport
from isingc.hardware.saved import Chains, follow_moved_lines, load_chains, owners_from, save_chains
from isingc.hardware.search import find_chains
from isingc.hardware.targets import Target, as_target
from isingc.limits import MAX_EMBEDDING_EFFORT

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Embedding:
    """A model on a chip. While chains are whole, the energy of `bqm` is `scale` times that of `logical`."""

    chains: dict[Hashable, tuple[Hashable, ...]] = field(repr=False)
    bqm: Any = field(repr=False)  # SPIN, on qubits, within the chip's ranges
    logical: Any = field(repr=False)
    target: Target
    report: EmbeddingReport

    @property
    def scale(self) -> float:
        """The physical energy for each unit of logical energy."""
        return self.report.scale

    def unembed(self, sampleset: Any) -> Any:
        """A BINARY SampleSet of the logical model, by majority vote; a tie goes to the chain's first qubit."""
        import dimod

        column = {qubit: number for number, qubit in enumerate(sampleset.variables)}
        try:
            columns = [column[qubit] for chain in self.chains.values() for qubit in chain]
        except KeyError as error:
            raise InputError(f"the samples have no qubit {error}", hint="sample this embedding's `bqm`") from None
        record = sampleset.record
        lengths = np.array([len(chain) for chain in self.chains.values()], dtype=np.int64)
        starts = np.cumsum(lengths) - lengths
        up = record.sample[:, columns] > 0
        votes = np.add.reduceat(up, starts, axis=1, dtype=np.int64)
        bits = (2 * votes + up[:, starts] > lengths).astype(np.int8)
        values = bits if self.logical.vartype is dimod.BINARY else 2 * bits - 1
        vectors = {name: record[name] for name in record.dtype.names if name != "sample"} | {
            "energy": self.logical.energies((values, list(self.chains))),
            "chain_break_fraction": (votes % lengths > 0).sum(axis=1) / max(len(lengths), 1),
        }
        samples = bits, list(self.chains)
        return dimod.SampleSet.from_samples(samples, "BINARY", info=dict(sampleset.info), sort_labels=False, **vectors)

    def _draw(self) -> "Figure":
        from isingc.hardware.drawing import draw

        return draw(self)

    def _repr_png_(self) -> bytes:
        self._draw().savefig(image := io.BytesIO(), format="png")
        return image.getvalue()

    def pack(
        self, most: int | None = None, *, effort: float = 1, seed: int = 0
    ) -> list[dict[Hashable, tuple[Hashable, ...]]]:
        """The chains of as many copies of the model as fit the chip side by side. `solve` does this by itself.

        Args:
            most: Stops at this many copies.
            effort: Multiplies the number of shapes that are tried. At 0, only these chains are repeated.
            seed: With the other arguments, it fixes the result.
        """
        if not (most is None or (isinstance(most, Integral) and int(most) >= 1)):
            raise InputError(f"`most` must be a whole number of 1 or more, not {most!r}")
        _check_arguments(self.logical, seed, effort or 1, None)
        labels, chip = list(self.logical.variables), self.target
        source, first = Ising.from_bqm(self.logical).graph(), owners_from(self.chains, labels, chip)
        copies = place_copies(source, chip, first, most or len(chip.qubits), effort, seed)
        return [copy.label(labels, chip) for copy in copies]

    def save(self, path: PathLike) -> None:
        """Writes the chains as JSON, for `embed(..., chains=path)`."""
        save_chains(self.chains, self.target, path)


def embed(
    bqm: Any,
    target: Any = "pegasus",
    *,
    seed: int = 0,
    effort: float = 1,
    timeout: float | None = None,
    executor: Executor | None = None,
    progress: bool = False,
    chain_strength: ChainStrength = "proved",
    chains: Chains | PathLike | None = None,
    noise: float | None = None,
    temperature: float | None = None,
) -> Embedding:
    """Minor-embeds any dimod BQM, or raises EmbeddingError.

    Args:
        target: `chimera`, `pegasus`, `zephyr`, a size such as `pegasus:6`, a graph, a structured sampler, or a JSON
            file of a chip's properties.
        seed: With the model, the target and `effort`, it fixes the result, unless `timeout` cuts the search short.
        effort: Multiplies the work of the search; more saves qubits.
        timeout: Seconds after which the best embedding so far is returned.
        executor: Runs the tries, in place of this machine's cores.
        progress: Shows a bar on standard error.
        chain_strength: `proved` keeps every chain whole in ground states. `torque` (Ocean's default) or a number, in
            the spin units of `bqm`, gives all chains one coupling, and the report counts those left unproved.
        chains: Chains to check and reuse instead of searching, or the path of a saved embedding.
        noise: The chip's control errors, in place of the assumed 0.01. The report and simulated runs use it.
        temperature: The chip's temperature, in place of 0.164. Both are in the chip's units.
    """
    _check_arguments(bqm, seed, effort, timeout)
    check_strength(chain_strength)
    clock = Clock() if timeout is None else Clock(time.time() + float(timeout))
    chip = as_target(target).with_physics(noise, temperature)
    labels, logical = list(bqm.variables), Ising.from_bqm(bqm)
    source = logical.graph()
    if chains is None:
        owners, method = find_chains(logical, chip, int(seed), float(effort), clock, executor, progress)
        layout = lay_out(source, chip.couplers, owners, labels)
    else:
        layout, method = _reuse(chains, source, labels, chip), "reused"

    physical = physical_model(logical, layout, chain_strength)
    tightest = max(demands(physical.model, layout.qubits, chip), default=None)
    if tightest and tightest.share > 0:
        # A coupler between two chains is laid to the variable that is the more heavily coupled.
        loads = logical.sum_at_spins(np.abs(logical.j))
        owner, *other = sorted(layout.owners[list(tightest.spins)], key=lambda variable: -loads[variable])
        limit = "chain coupling" if other == [owner] else tightest.quantity
        scale, culprit = HEADROOM / tightest.share, labels[owner]
    else:
        scale, limit, culprit = 1.0, None, None

    qubits = [chip.qubits[number] for number in layout.qubits.tolist()]
    lengths = np.bincount(layout.owners).tolist()
    ends = np.cumsum(lengths).tolist()
    report = EmbeddingReport(
        target=chip.name,
        topology=chip.topology,
        method=method,
        variables=len(labels),
        qubits=len(qubits),
        chip_qubits=len(chip.qubits),
        max_chain=max(lengths, default=0),
        mean_chain=len(qubits) / max(len(labels), 1),
        chain_lengths=dict(sorted(Counter(lengths).items())),
        chain_strength=chain_strength if isinstance(chain_strength, str) else "fixed",
        max_chain_coupling=physical.strongest,
        unproved_chains=len(physical.unproved),
        scale=scale,
        scale_limit=limit,
        scale_variable=culprit,
        noise=chip.noise,
        temperature=chip.temperature,
    )
    found = {label: tuple(qubits[end - n : end]) for label, end, n in zip(labels, ends, lengths, strict=True)}
    return Embedding(found, physical.model.scaled(scale).to_bqm(qubits), bqm.copy(), chip, report)


def _check_arguments(bqm: object, seed: object, effort: object, timeout: object) -> None:
    import dimod

    if not isinstance(bqm, dimod.BinaryQuadraticModel):
        raise InputError(f"embed takes a dimod BinaryQuadraticModel, not a {type(bqm).__name__}")
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"the seed must be a whole number of 0 or more, not {seed!r}")
    if not (isinstance(effort, Real) and 0 < float(effort) <= MAX_EMBEDDING_EFFORT):
        raise InputError(f"the effort must be above 0 and at most {MAX_EMBEDDING_EFFORT}, not {effort!r}")
    if not (timeout is None or (isinstance(timeout, Real) and 0 < float(timeout) <= math.inf)):
        raise InputError(f"the timeout must be a positive number of seconds, not {timeout!r}")


def _reuse(chains: Chains | PathLike, source: Graph, labels: Sequence[Hashable], chip: Target) -> Layout:
    hint = "the model or the chip has changed; embed it afresh"
    if isinstance(chains, str | os.PathLike):
        chains, saved_for = load_chains(chains)
        if saved_for not in (None, chip.name):
            hint = f"they were saved for {saved_for}; name that chip, or embed the model afresh"
    elif not isinstance(chains, Mapping):
        raise InputError(f"chains must be a dict or the path of a saved embedding, not a {type(chains).__name__}")
    try:
        return lay_out(source, chip.couplers, owners_from(follow_moved_lines(chains, labels), labels, chip), labels)
    except EmbeddingError as error:
        raise EmbeddingError(
            f"the given chains do not fit this model on {chip.name}: {error.message}", hint=hint
        ) from None
