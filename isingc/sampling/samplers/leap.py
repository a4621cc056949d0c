"""`qpu` and `hybrid`: D-Wave's cloud service. Nothing else in isingc opens a connection."""

from collections.abc import Iterator
from contextlib import contextmanager

from isingc.errors import InputError, IsingcError
from isingc.sampling.samplers.base import Sampler

_CLASSES = {"qpu": "DWaveSampler", "hybrid": "LeapHybridSampler"}


@contextmanager
def connect(name: str) -> Iterator[Sampler]:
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
        with getattr(dwave.system, _CLASSES[name])() as sampler:
            yield Sampler.wrapping(sampler, name, service=name, is_size_limited=name == "qpu")
    except (OSError, CanceledFutureError, PollingTimeout, ProblemUploadError) as error:
        hint = "`dwave ping` checks the token and the solver"
        raise IsingcError(f"D-Wave Leap failed: {error}", hint=hint) from None
