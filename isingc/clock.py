"""The deadline that embedding, sampling, searching and proving all work against."""

import math
import time
from dataclasses import dataclass


@dataclass
class Clock:
    """Tells searches when to stop. The deadline is in epoch seconds, so that it can be sent to another machine."""

    deadline: float = math.inf
    cancelled: bool = False

    @property
    def left(self) -> float:
        return 0.0 if self.cancelled else max(self.deadline - time.time(), 0.0)

    @property
    def is_limited(self) -> bool:
        return self.deadline < math.inf
