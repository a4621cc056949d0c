"""Runs tries on this machine's cores or on an executor, so that a timeout and Ctrl-C both take effect at once."""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self

from isingc.clock import Clock
from isingc.hardware.search.problem import Found

_POLL = 0.02  # seconds
_PR_SET_PDEATHSIG = 1
_HAS_TIMERS = hasattr(signal, "setitimer")


@dataclass(frozen=True)
class Try:
    """A search, and where it has to run.

    `here` is for a short one that holds the GIL, and `thread` for one that releases it and watches the clock. Any other
    needs a `process`, which can be killed.
    """

    search: Callable[[Clock], Found | None]
    where: Literal["here", "thread", "process"]
    cpu_seconds: float = 0  # after which a process gives up; 0 for no limit

    def __call__(self, clock: Clock) -> Found | None:
        if not clock.left:
            return None
        return _in_process(self, clock) if self.where == "process" else self.search(clock)


def _in_process(attempt: Try, clock: Clock) -> Found | None:
    """Not through multiprocessing, which would fork a threaded process or run the user's script a second time."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({os.getpid()})"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with tempfile.TemporaryFile() as request:
        pickle.dump((attempt, clock), request)
        request.seek(0)
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=request, stdout=pipe, stderr=pipe, env=environment) as child:
            try:
                while clock.left:
                    with suppress(subprocess.TimeoutExpired):
                        answer, complaint = child.communicate(timeout=_POLL)
                        if attempt.cpu_seconds and _HAS_TIMERS and child.returncode == -signal.SIGPROF:
                            return None
                        if child.returncode:
                            raise RuntimeError(f"a search failed:\n{complaint.decode(errors='replace')}")
                        found: Found | None = pickle.loads(answer)
                        return found
            finally:
                child.kill()
    return None


def serve(parent: int) -> None:
    _end_with(parent)
    attempt, clock = pickle.load(sys.stdin.buffer)
    if _HAS_TIMERS:
        signal.setitimer(signal.ITIMER_PROF, attempt.cpu_seconds)  # its signal ends the process
    pickle.dump(attempt.search(clock), sys.stdout.buffer)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers. No thread can watch for that, as the searches hold the GIL."""

    def exit_if_orphaned(*_: object) -> None:
        if os.getppid() != parent:
            os._exit(1)

    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        exit_if_orphaned()
    elif _HAS_TIMERS:  # minorminer lets signal handlers run
        signal.signal(signal.SIGALRM, exit_if_orphaned)
        signal.setitimer(signal.ITIMER_REAL, 1, 1)


class Runner:
    """On leaving its block, whatever still runs on this machine is stopped."""

    def __init__(self, clock: Clock, executor: Executor | None, progress: bool) -> None:
        self.clock = clock
        self.is_local = executor is None
        self._executor = executor
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # Under a deadline, a spare try must not keep the others waiting.
        self._threads = ThreadPoolExecutor(cores + clock.is_limited, thread_name_prefix="isingc")
        self._started: list[Future[Found | None]] = []
        self._bar: Any = None
        if progress:
            from tqdm import tqdm

            self._bar = tqdm(total=0, desc="embedding", unit="try", leave=False, mininterval=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clock.cancelled = True
        for future in self._started:
            future.cancel()
        self._threads.shutdown(wait=False)
        if self.is_local:
            wait([future for future in self._started if future.running()], timeout=5 * _POLL)
        if self._bar is not None:
            self._bar.close()

    def start(self, attempt: Try) -> Future[Found | None]:
        if self.is_local and attempt.where == "here":
            future: Future[Found | None] = Future()
            future.set_result(attempt(self.clock))
        else:
            future = (self._executor or self._threads).submit(attempt, self.clock)
        self._started.append(future)
        return future

    def gather(self, futures: list[Future[Found | None]]) -> list[Found]:
        """What was found in time, in the order of the tries, so that it does not matter which came first."""
        pending = set(futures)
        if self._bar is not None:
            self._bar.total += len(futures)
        while pending and self.clock.left:
            done, pending = wait(pending, timeout=min(self.clock.left, 0.2))
            if self._bar is not None:
                self._bar.update(len(done))
                self._bar.refresh()
        return [found for future in futures if future.done() and (found := future.result())]

    def run(self, attempts: Iterable[Try]) -> list[Found]:
        return self.gather([self.start(attempt) for attempt in attempts])
