"""A time limit on work that does not watch the clock, such as compiling."""

import contextvars
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


class OutOfTime(BaseException):
    """No handler of ordinary errors may swallow it."""


def call_within(seconds: float, function: Callable[[], T]) -> T:
    """Runs the function in a thread, and raises `OutOfTime` if it has not returned in time.

    The thread is then stopped as Ctrl-C would stop it: at its next line of Python.
    """
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            if not outcome.done():
                outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), name="isingc-timed", daemon=True)
    thread.start()
    try:
        if wait([outcome], seconds).not_done:
            raise OutOfTime
    finally:
        if not outcome.done():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(OutOfTime))
    return outcome.result()
