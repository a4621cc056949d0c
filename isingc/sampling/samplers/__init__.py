"""The samplers by name, and any other dimod sampler, behind one description.

To add a sampler, write a module here whose `connect(name)` is a context manager that yields a `Sampler`, and list it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from isingc.errors import InputError
from isingc.sampling.samplers.base import Sampler

__all__ = ["Sampler", "opened"]

_MODULES = {
    "sa": "annealing",
    "tabu": "tabu",
    "sqa": "path_integral",
    "exact": "exact",
    "qaoa": "qaoa",
    "qpu": "leap",
    "hybrid": "leap",
}


@contextmanager
def opened(sampler: Any) -> Iterator[Sampler]:
    """The sampler for a name or a dimod sampler. Only the names of services open a connection."""
    if isinstance(sampler, Sampler):
        yield sampler
    elif not isinstance(sampler, str):
        yield Sampler.wrapping(sampler)
    elif sampler in _MODULES:
        with import_module(f"{__name__}.{_MODULES[sampler]}").connect(sampler) as connected:
            yield connected
    else:
        raise InputError(f"there is no sampler `{sampler}`", hint=f"the samplers: {', '.join(_MODULES)}")
