"""Performs runs: in plain Python if they are short, else compiled, on this machine's cores or on an executor."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import cache

from isingc.clock import Clock
from isingc.search.landscape import Landscape
from isingc.search.runs import Found, Run, perform

PLAIN_WORK = 500_000
"""Plain Python does this in less time than numba takes to import."""

_LEAST_SHARED_WORK = 2_000_000  # of a run that is worth handing to a thread
_LEAST_REMOTE_WORK = 10_000_000  # and to an executor
_LOADING_SECONDS = 2  # from the cache; past that, numba must be compiling
_POLL = 0.05  # seconds

_LOADED = threading.Event()


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    def __init__(self, landscape: Landscape, clock: Clock, executor: Executor | None) -> None:
        self._landscape, self._clock, self._executor = landscape, clock, executor
        self._has_waited = False

    def warm_up(self) -> None:
        """Under a time limit, begins to load the compiled loops while other work goes on."""
        if self._clock.is_limited:
            _load_in_background()

    def can_compile(self) -> bool:
        """Loads the compiled loops. Under a time limit it does not wait while numba compiles them."""
        if not self._clock.is_limited:
            load_loops()
        elif not self._has_waited:
            self._has_waited = True
            _load_in_background().join(min(_LOADING_SECONDS, self._clock.left * 3 / 4))
        return _LOADED.is_set()

    def perform(self, runs: Sequence[Run], until_optimal: bool = False) -> list[Found]:
        """In the order of the runs, so that it does not matter which ends first. Ctrl-C cancels the clock.

        With `until_optimal`, the list ends with the first run that nothing can beat.
        """
        landscape, clock = self._landscape, replace(self._clock)
        found: list[Found] = []

        def is_last(result: Found) -> bool:
            return until_optimal and result.rank <= (0, landscape.floor)

        try:
            if self._executor and runs[0].work >= _LEAST_REMOTE_WORK:
                futures = [self._executor.submit(perform, landscape, run, clock) for run in runs]
                return self._gather(futures, clock, is_last)
            is_compiled = _LOADED.is_set() or (sum(run.work for run in runs) > PLAIN_WORK and self.can_compile())
            if is_compiled and runs[0].work >= _LEAST_SHARED_WORK:
                with ThreadPoolExecutor(count_cores(), thread_name_prefix="isingc") as threads:
                    return self._gather(
                        [threads.submit(perform, landscape, run, clock) for run in runs], clock, is_last
                    )
            for run in runs:
                found.append(perform(landscape, run, clock, is_compiled))
                if is_last(found[-1]) or not clock.left:
                    break
        except KeyboardInterrupt:
            self._clock.cancelled = True
        return found

    def _gather(self, futures: list[Future[Found]], clock: Clock, is_last: Callable[[Found], bool]) -> list[Found]:
        """`clock` is that of these runs alone, and stops whichever still run."""
        try:
            for count, future in enumerate(futures, 1):
                while wait([future], _POLL).not_done and clock.left:
                    pass
                if future.done() and is_last(future.result()):
                    return [each.result() for each in futures[:count]]
        except KeyboardInterrupt:
            self._clock.cancelled = True
        finally:
            clock.cancelled = True
            begun = [future for future in futures if not future.cancel()]
        wait(begun, 4 * _POLL)  # they see the clock too, and are about to hand in their best
        return [future.result() for future in begun if future.done()]


def load_loops() -> None:
    if not _LOADED.is_set():
        from isingc.search.kernel import compiled

        compiled.load()
        _LOADED.set()


@cache
def _load_in_background() -> threading.Thread:
    def fill_cache_and_load() -> None:
        from isingc.search.kernel import compiled

        if compiled.awaits_caching():
            # In a process of its own, numba leaves us the GIL, and fills the cache even if we have finished by then.
            command = [sys.executable, "-P", "-c", f"import {compiled.__name__} as loops; loops.load()"]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
            quiet = subprocess.DEVNULL
            subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment, check=False)
        load_loops()

    thread = threading.Thread(target=fill_cache_and_load, name="isingc-numba", daemon=True)
    thread.start()
    return thread
