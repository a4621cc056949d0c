"""A good assignment from the local search, which gives the exact methods a bound to prune with."""

import time

import numpy as np

from isingc.clock import Clock
from isingc.exact.task import Task
from isingc.search import Searcher
from isingc.search.workers import load_loops

_FIRST_SLICE = 0.05  # seconds; they double, and between them the task is asked whether its bound has been met
_LEAST_PATIENCE = 0.5  # seconds without a gain, or as long again as the last gain took
_BRIEF_SHARE, _LONG_SHARE = 0.2, 0.4  # of the time that is left, so that most of it goes to the proof
_MOST_SECONDS = 20.0
_TIME_TO_COMPILE = 20.0  # with this much left, waiting some seconds for numba, once for each installation, pays


def search_briefly(task: Task) -> None:
    """Until it has stopped gaining."""
    _search(task, _BRIEF_SHARE, _FIRST_SLICE, _LEAST_PATIENCE)


def search_at_length(task: Task) -> None:
    _search(task, _LONG_SHARE, _MOST_SECONDS, _MOST_SECONDS)


def _search(task: Task, share: float, length: float, patience: float) -> None:
    if task.clock.left >= _TIME_TO_COMPILE:
        load_loops()
    began = gained = time.time()
    end = began + min(share * task.clock.left, _MOST_SECONDS)
    clock = Clock(end)
    searcher = Searcher(task.program, np.random.default_rng([task.seed, int(length)]), 1, clock)
    if task.best is not None:
        searcher.offer(task.best[:, None], np.ones(1, bool))
    while not (task.is_settled or searcher.is_settled) and time.time() < min(
        end, gained + max(patience, gained - began)
    ):
        clock.deadline, cost, length = min(time.time() + length, end), task.cost, 2 * length
        found = searcher.search()
        if found.shape[1]:
            task.offer(found)
        if clock.cancelled:
            raise KeyboardInterrupt
        gained = time.time() if task.cost < cost else gained
