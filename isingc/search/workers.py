"""Performs runs: in plain Python if they are short, else compiled, on this machine's cores or on an executor."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from functools import cache

from isingc.hardware.search.problem import Clock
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

    def can_compile(self) -> bool:
        """Loads the compiled loops. Under a time limit it does not wait while numba compiles them."""
        if not self._clock.is_limited:
            load_loops()
        elif not self._has_waited:
            self._has_waited = True
            _load_in_background().join(min(_LOADING_SECONDS, self._clock.left * 3 / 4))
        return _LOADED.is_set()

    def perform(self, runs: Sequence[Run]) -> list[Found]:
        """In the order of the runs, so that it does not matter which ends first. Ctrl-C cancels the clock."""
        landscape, clock = self._landscape, self._clock
        found: list[Found] = []
        try:
            if self._executor and runs[0].work >= _LEAST_REMOTE_WORK:
                return self._gather([self._executor.submit(perform, landscape, run, clock) for run in runs])
            is_compiled = _LOADED.is_set() or (sum(run.work for run in runs) > PLAIN_WORK and self.can_compile())
            if is_compiled and runs[0].work >= _LEAST_SHARED_WORK:
                with ThreadPoolExecutor(count_cores(), thread_name_prefix="isingc") as threads:
                    return self._gather([threads.submit(perform, landscape, run, clock) for run in runs])
            for run in runs:
                if found and not clock.left:
                    break
                found.append(perform(landscape, run, clock, is_compiled))
        except KeyboardInterrupt:
            clock.cancelled = True
        return found

    def _gather(self, futures: list[Future[Found]]) -> list[Found]:
        try:
            while wait(futures, _POLL).not_done and self._clock.left:
                pass
        except KeyboardInterrupt:
            self._clock.cancelled = True
        # Runs see the clock too, so those that have begun are about to hand in their best.
        wait([future for future in futures if not future.cancel()], 4 * _POLL)
        return [future.result() for future in futures if future.done() and not future.cancelled()]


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
