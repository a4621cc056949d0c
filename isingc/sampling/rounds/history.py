"""The record of a run's rounds."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Round:
    """What one round's reads came to.

    Attributes:
        reads: How many it had.
        kind: `proved` for the compiled model, `free` for adapted weights and multipliers, and `anchored` for those
            with a pull toward the best read so far.
        weight: The median weight of the penalties, as a share of their proved weights.
        feasible: The share of its reads that the program accepts.
        best: The objective of its best feasible read, or None.
        is_record: Whether that read is better than all before it.
    """

    reads: int
    kind: str
    weight: float
    feasible: float
    best: float | None
    is_record: bool


def describe_rounds(rounds: Sequence[Round]) -> str:
    """For the statistics."""
    records = [f"round {number} ({each.kind})" for number, each in enumerate(rounds, 1) if each.is_record]
    found = f"the best read came in {records[-1]}" if records else "no read was feasible"
    return f"{len(rounds):,}, ending at {rounds[-1].weight:.2g} of the proved weights; {found}"
