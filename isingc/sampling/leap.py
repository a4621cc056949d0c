"""D-Wave's cloud service. Nothing else in isingc opens a connection."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from isingc.errors import InputError, IsingcError

SERVICES = {"qpu": "DWaveSampler", "hybrid": "LeapHybridSampler"}

_READOUT_MICROSECONDS = 300  # a generous allowance for reading a whole chip, and the pause after it


@contextmanager
def connected(name: str) -> Iterator[Any]:
    """A sampler from the user's own Ocean configuration, which is closed afterwards."""
    import dwave.cloud.config
    import dwave.system
    from dwave.cloud.config.exceptions import ConfigFileError
    from dwave.cloud.exceptions import CanceledFutureError, PollingTimeout, ProblemUploadError

    try:
        token = dwave.cloud.config.load_config().get("token")
    except (ConfigFileError, ValueError) as error:
        raise InputError(f"cannot read the Ocean configuration: {error}") from None
    if not token:
        raise InputError(
            f"the sampler `{name}` needs a D-Wave Leap API token, and none is configured",
            hint="get one at https://cloud.dwavesys.com/leap, then run `dwave config create` or set DWAVE_API_TOKEN; "
            "`--embed pegasus --noise` simulates a chip without one",
        )
    try:  # the client's request errors all derive from OSError
        with getattr(dwave.system, SERVICES[name])() as sampler:
            yield sampler
    except (OSError, CanceledFutureError, PollingTimeout, ProblemUploadError) as error:
        hint = "`dwave ping` checks the token and the solver"
        raise IsingcError(f"D-Wave Leap failed: {error}", hint=hint) from None


def reads_per_job(sampler: Any, options: Mapping[str, Any]) -> int | None:
    """The most reads that a QPU takes in one job, by its limits on their number and on their total time."""
    while getattr(sampler, "children", None):  # a composite has the limits of what it wraps
        sampler = sampler.children[0]
    properties = getattr(sampler, "properties", {})
    if "num_reads_range" not in properties:
        return None
    most = int(properties["num_reads_range"][1])
    if "problem_run_duration_range" not in properties:
        return most

    def setting(name: str) -> float:
        return float(options.get(name, properties.get(f"default_{name}", 0)))

    anneal = options["anneal_schedule"][-1][0] if "anneal_schedule" in options else setting("annealing_time")
    available = properties["problem_run_duration_range"][1] - setting("programming_thermalization")
    return max(1, min(most, int(available / (anneal + setting("readout_thermalization") + _READOUT_MICROSECONDS))))
