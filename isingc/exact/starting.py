"""A good assignment from the local search, which gives the exact methods a bound to prune with."""

import time

import numpy as np

from isingc.exact.task import Task
from isingc.hardware.search.problem import Clock
from isingc.search import Searcher

_SHARE = 0.2  # of the time that is left; the search finds most of what it will early on
_MOST_SECONDS = 10.0


def search_locally(task: Task) -> None:
    clock = Clock(time.time() + min(_SHARE * task.clock.left, _MOST_SECONDS))
    searcher = Searcher(task.program, np.random.default_rng(task.seed), 1, clock)
    if task.best is not None:
        searcher.offer(task.best[:, None], np.ones(1, bool))
    found = searcher.search()
    task.clock.cancelled |= clock.cancelled
    if found.shape[1]:
        task.offer(found)
