"""What an embedding costs, as plain data."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import Any

from isingc.notebook import html_table


@dataclass(frozen=True)
class EmbeddingReport:
    """The size of an embedding, and how its model was fitted to the chip. `str` gives it as a table."""

    target: str
    topology: str
    method: str
    variables: int
    qubits: int
    chip_qubits: int
    max_chain: int
    mean_chain: float
    chain_lengths: dict[int, int]  # how many chains have each length
    chain_strength: str  # "proved", "torque" or "fixed"
    max_chain_coupling: float  # in logical spin units
    unproved_chains: int  # those that the proof does not keep whole in ground states
    scale: float  # physical energy per logical energy
    scale_limit: str | None  # which quantity is at the end of its range
    scale_variable: Hashable | None  # and whose chain it is on
    noise: float  # the assumed standard deviation of a physical bias
    temperature: float  # at which the chip's anneals are taken to freeze

    @property
    def guarantee(self) -> str:
        """What the chain strength promises, or what it gives up."""
        if not self.unproved_chains:
            return "no chain breaks in a ground state"
        return (
            f"{self.unproved_chains:,} of {self.variables:,} chains are below the proved bound, "
            "so a ground state may unembed to a wrong answer"
        )

    @property
    def resolution(self) -> float:
        """The logical energy difference that is as large as the chip's temperature, or its noise if that is more."""
        return max(self.temperature, self.noise) / self.scale

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`, and the same after a round trip."""
        variable = self.scale_variable
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr} | {
            "chain_lengths": {str(length): count for length, count in self.chain_lengths.items()},
            "scale_variable": variable if isinstance(variable, str | int | None) else str(variable),
            "guarantee": self.guarantee,
            "resolution": self.resolution,
        }

    def rows(self) -> list[tuple[str, str]]:
        """The printed table, as (name, text) pairs."""
        cause = f", set by a {self.scale_limit} of {self.scale_variable}" if self.scale_limit else ""
        physics = f"temperature {self.temperature:g} and noise {self.noise:g} (assumed)"
        return [
            ("chip", f"{self.target} ({self.topology})"),
            ("qubits", f"{self.qubits:,} of {self.chip_qubits:,} ({self.qubits / self.chip_qubits:.1%})"),
            ("chains", f"longest {self.max_chain}, mean {self.mean_chain:.2f}"),
            ("chain lengths", ", ".join(f"{count} of {length}" for length, count in self.chain_lengths.items())),
            ("method", self.method),
            ("chain strength", f"{self.chain_strength}, up to {self.max_chain_coupling:.4g}: {self.guarantee}"),
            ("scale", f"{self.scale:.3g}{cause}"),
            ("chip model", f"{physics}, which blur {self.resolution:.3g} of logical energy"),
        ]

    def _repr_html_(self) -> str:
        return html_table(self.rows())

    def __str__(self) -> str:
        from tabulate import tabulate

        return tabulate(self.rows(), tablefmt="plain", disable_numparse=True)
