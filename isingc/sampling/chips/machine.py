"""The chip as the rounds see it: something that anneals many small logical models at once."""

from typing import NamedTuple, Protocol

import numpy as np

from isingc.hardware.physics import Physics
from isingc.hardware.tiles import Tiles
from isingc.ir.numbers import Array
from isingc.sampling.jobs import Session
from isingc.sampling.problem import Problem, Site
from isingc.sampling.runs import Share


class Load(NamedTuple):
    """The logical models of one round, as spins, numbered through all the tiles."""

    h: Array
    j: Array
    strengths: Array  # of each tile's chains
    finest: float  # the least difference in energy that matters


class Machine(Protocol):
    def anneal(self, tiles: Tiles, load: Load, share: Share) -> Array:
        """A row of bits for each anneal. There are fewer if a job failed."""


class Chip:
    """A sampler, real or simulated, with an account of its chains.

    Attributes:
        qubits: The most that one job used.
        breaks: For each job, the share of each tile's chains that broke in each anneal.
    """

    def __init__(self, session: Session, physics: Physics | None) -> None:
        self._session, self._physics = session, physics
        self.qubits = 0
        self.breaks: list[Array] = []

    @property
    def has_failed(self) -> bool:
        return self._session.failure is not None

    def anneal(self, tiles: Tiles, load: Load, share: Share) -> Array:
        programme, layout = tiles.programme(load.h, load.j, load.strengths), tiles.layout
        site, finest = Site(tiles.target, layout.qubits, layout.owners), load.finest * float(programme.scales.min())
        problem = Problem.physical(programme.model, site, finest, self._physics)
        bits, is_broken = tiles.unembed(programme, self._session.sample(problem, *share))
        self.qubits = max(self.qubits, len(layout.qubits))
        self.breaks.append(
            np.add.reduceat(is_broken, tiles.starts[:-1], axis=1, dtype=np.int32) / np.diff(tiles.starts)
        )
        return bits


class Coins:
    """The control. Whatever the rounds achieve on it is the work of the classical computer."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def anneal(self, tiles: Tiles, load: Load, share: Share) -> Array:
        return self._rng.random((share.anneals, len(load.h))) < 0.5
