"""A BQM as flat arrays, in a given order of its labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from isingc.ir.numbers import Array


class Vectors(NamedTuple):
    """Couplers have `rows < columns`."""

    linear: Array
    rows: Array
    columns: Array
    quadratic: Array
    offset: float


def vectors(bqm: Any, labels: Sequence[str]) -> Vectors:
    linear, (heads, tails, quadratic), offset = bqm.to_numpy_vectors(labels, sort_labels=False)
    return Vectors(linear, np.minimum(heads, tails), np.maximum(heads, tails), quadratic, float(offset))
