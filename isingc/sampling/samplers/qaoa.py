"""`qaoa`: the simulated gate model."""

from collections.abc import Iterator
from contextlib import contextmanager

from isingc.gate_model import QAOASampler
from isingc.sampling.samplers.base import Sampler


@contextmanager
def connect(name: str) -> Iterator[Sampler]:
    yield Sampler.wrapping(QAOASampler(), name, is_size_limited=True)
