"""What `Model.compile` returns. Each method loads its part of the package when it is first used."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from isingc.artifact import Artifact
from isingc.circuit.printer import format_circuit
from isingc.context import Options
from isingc.errors import EmbeddingError, InputError
from isingc.files import PathLike, check_not_input
from isingc.hardware import Embedding, embed
from isingc.ir.program import Program
from isingc.penalties.naming import check_weight, expand_patterns
from isingc.penalties.readout import readout_of
from isingc.penalties.weighted import with_own_weights
from isingc.pipeline import optimise
from isingc.solvable import Solvable

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure

    from isingc.hardware.physical import ChainStrength
    from isingc.hardware.saved import Chains
    from isingc.report import ChipReport, Report
    from isingc.sampling import Subject
    from isingc.verify import Verification


class Compiled(Artifact, Solvable):
    """A binary quadratic model, with the way back from its samples to the program's values.

    Attributes:
        bqm: A BINARY `dimod.BinaryQuadraticModel`.
        goal: What it was compiled for: `qubits` or `sampling`.
    """

    @cached_property
    def report(self) -> "Report":
        """What the model costs, and whether its weights are proved."""
        from isingc.report import build_report

        return build_report(self)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def circuit(self) -> str:
        """The gates and constraints that the BQM enforces, as text."""
        return format_circuit(self.internals.unweighted.circuit)

    def verify(self, *, method: str | None = None, seed: int = 0) -> "Verification":
        """Compares the BQM's ground states with the program's truth table."""
        from isingc.verify import verify

        return verify(self, method=method, seed=seed)

    def _subject(self, embedding: Embedding | None = None) -> "Subject":
        from isingc.sampling import Subject

        return Subject(self.program, lambda _: (self, embedding))

    def embed(
        self,
        target: Any = "pegasus",
        *,
        seed: int = 0,
        effort: float = 1,
        timeout: float | None = None,
        executor: "Executor | None" = None,
        progress: bool = False,
        chain_strength: "ChainStrength" = "proved",
        chains: "Chains | PathLike | None" = None,
        noise: float | None = None,
        temperature: float | None = None,
    ) -> "Embedded":
        """Places the model on a chip. The arguments are those of `isingc.embed`.

        Returns:
            The embedding, which can be solved and drawn. Its report has a forecast, and the qubits of each line.

        Raises:
            EmbeddingError: If the model does not fit. The message names the lines that cost the most.
        """
        from isingc.report import build_chip_report

        try:
            embedding = embed(
                self.bqm,
                target,
                seed=seed,
                effort=effort,
                timeout=timeout,
                executor=executor,
                progress=progress,
                chain_strength=chain_strength,
                chains=chains,
                noise=noise,
                temperature=temperature,
            )
        except EmbeddingError as error:
            if chains is not None:
                raise
            raise EmbeddingError(f"{error.message}\n{self.report.costliest_lines()}", hint=error.hint) from None
        parts = {each.name: getattr(embedding, each.name) for each in fields(embedding)}
        parts["report"] = build_chip_report(self, self.report, embedding)
        return Embedded(**parts, compiled=self)

    def save(self, path: PathLike) -> None:
        """Writes the format that the extension names."""
        from isingc.formats.exports import save

        save(self, path)

    def html(self, path: PathLike) -> None:
        """Writes the report as a web page, with the source annotated by cost."""
        from isingc.report.page import write_page

        check_not_input(path, self.program.origin.files)
        write_page(path, self.report)

    def to_pennylane(self) -> tuple[Any, list[Hashable]]:
        """The cost Hamiltonian and its wire order."""
        from isingc.gate_model import cost_hamiltonian

        return cost_hamiltonian(self.bqm)

    def reweighted(self, weights: Mapping[str, float] | None = None, *, scale: float = 1) -> "Compiled":
        """The same model with other weights. Below its proved weight, a penalty may let a wrong ground state through.

        A constraint that presolve has used up has no penalty to weight. If one is named, the program is compiled again
        with that constraint kept, so the variables may differ.

        Args:
            weights: By the name of a constraint, or by a pattern such as `capacity*`.
            scale: Multiplies the weights of all the other constraints and gadgets.
        """
        lowering, options, weights = self.internals, self.options, dict(weights or {})
        if lowering.is_tuned:
            raise InputError("a tuned model's weights go with its multipliers", hint="reweight it before tuning")
        check_weight(scale, "the scale of the weights")
        unweighted, chosen, total = lowering.unweighted, lowering.weights * scale, lowering.weight_scale * scale
        given, matched = expand_patterns(self.program, weights)
        if given and unweighted.circuit.machine:
            raise InputError("a state machine has no constraints to weight", hint="give `weights` to `compile`")
        items = unweighted.items_by_name
        for name in (name for name in given if name not in items):
            if options and unweighted.circuit.program.postsolve and name not in options.weighted:
                earlier = {each: float(chosen[items[each][0]] / lowering.den) for each in lowering.overridden}
                return compile_program(self.program, options, earlier | weights, self.notes, total)
            if name not in matched:
                raise InputError(f"`{name}` has no penalty of its own to weight: the rest of the model enforces it")
        names = tuple(name for name in given if name in items)
        for name in names:
            chosen[items[name]] = float(given[name]) * lowering.den
        lowering = replace(with_own_weights(lowering, chosen, names), weight_scale=total)
        return replace(self, bqm=lowering.bqm(), lowering=lowering)

    def tuned(
        self,
        sampler: Any = "sa",
        reads: int = 1000,
        *,
        seed: int = 0,
        params: Mapping[str, Any] | None = None,
        progress: bool = False,
    ) -> "Compiled":
        """The model with weights and multipliers learnt in rounds, for a machine that isingc cannot call.

        It has the same variables, and decodes and saves like any other. It is not proved: a ground state may be
        infeasible, and an energy only approximates the objective. Decode all the reads, and take the best feasible one.

        Args:
            sampler: The name of a sampler or a dimod sampler. Choose one that is like the machine.
            reads: How many reads to learn from; at least 40.
            seed: Fixes the result, if the sampler takes a seed.
            params: The sampler's own options, such as `num_sweeps`.
            progress: Shows a bar on standard error, if that is a terminal.
        """
        from isingc.sampling.rounds.tuning import tune

        return tune(self, sampler, reads, seed, params or {}, progress)


@dataclass(frozen=True, eq=False)
class Embedded(Embedding, Solvable):
    """An embedding that knows its program."""

    report: "ChipReport"
    compiled: Compiled = field(repr=False, kw_only=True)

    def _subject(self) -> "Subject":
        return self.compiled._subject(self)

    def plot(self, path: PathLike, *, by: str = "line", whole_chip: bool = False) -> None:
        """Draws the chains to a .png, .svg or .pdf file, coloured by the `line` or the `cell` that made each."""
        from isingc.report.picture import chip_figure, save_figure

        save_figure(chip_figure(self.compiled.report, self, by, whole_chip), path)

    def html(self, path: PathLike) -> None:
        """Writes the page of `Compiled.html`, with the chip and the lengths of its chains."""
        from isingc.report.page import write_page

        check_not_input(path, self.compiled.program.origin.files)
        write_page(path, self.compiled.report, self)

    def save(self, path: PathLike) -> None:
        """Writes the chains as JSON, for `embed(chains=path)`."""
        check_not_input(path, self.compiled.program.origin.files)
        super().save(path)

    def _draw(self) -> "Figure":
        from isingc.report.picture import chip_figure

        return chip_figure(self.compiled.report, self)


def compile_program(
    program: Program, options: Options, weights: Mapping[str, float], notes: tuple[str, ...], scale: float = 1
) -> Compiled:
    options = replace(options, weighted=tuple(expand_patterns(program, weights)[0]) if weights else ())
    with program.origin.noted_in_errors():
        lowering = optimise(program, options)
    compiled = Compiled(
        program, lowering.bqm(), readout_of(lowering.unweighted), options.goal, notes, lowering, options
    )
    return compiled.reweighted(weights, scale=scale) if weights else compiled
