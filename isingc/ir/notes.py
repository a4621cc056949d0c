"""What the report should say about where a program's ops came from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True, eq=False)
class Agreement:
    """How the first output of a rounded network compares with the original's."""

    subject: str
    inputs: str  # random or sample
    test: str
    agreed: int
    compared: int
    largest_error: float

    @property
    def share(self) -> float:
        """The fraction of the cases that agreed."""
        return self.agreed / max(self.compared, 1)

    def __str__(self) -> str:
        return (
            f"{self.subject} agrees with the original in {self.share:.1%} of {self.compared:,} cases on {self.inputs}"
            f" inputs (the output {self.test}); the largest error is {self.largest_error:.3g}"
        )


def pooled(agreements: Iterable[Agreement]) -> list[str]:
    """One line for each network, however often it is called."""
    groups = defaultdict(list)
    for each in dict.fromkeys(agreements):
        groups[each.subject, each.inputs, each.test].append(each)
    return [
        str(
            replace(
                group[0],
                agreed=sum(each.agreed for each in group),
                compared=sum(each.compared for each in group),
                largest_error=max(each.largest_error for each in group),
            )
        )
        for group in groups.values()
    ]
