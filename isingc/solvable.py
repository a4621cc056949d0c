"""`solve`, which a model, a compiled model and an embedded one all have. Nothing heavy loads until it is called."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from isingc.hardware import Embedding
    from isingc.sampling import Result, Subject


class Solvable:
    def solve(
        self,
        *,
        seed: int = 0,
        time_limit: float | None = None,
        start: Any = None,
        judge: Any = None,
        reference: Any = None,
        sampler: Any = "sa",
        reads: int = 100,
        rounds: int | None = None,
        raw: bool = False,
        polish: float = 1,
        embedding: "Embedding | None" = None,
        target: Any = None,
        placement: str = "auto",
        noise: float = 0,
        temperature: float | None = None,
        gauges: int = 0,
        params: Mapping[str, Any] | None = None,
        executor: "Executor | None" = None,
        progress: bool = False,
        **sampler_options: Any,
    ) -> "Result":
        """Samples the model, improves the reads by local search, and returns the best assignments.

        A `Model` is compiled first. If it cannot be, it is only searched, and the statistics say why. Ctrl-C ends the
        call early, with the best assignments so far.

        Args:
            seed: With the model and the other options, it fixes the result on any number of cores, unless there is a
                time limit or the sampler takes no seed.
            time_limit: Seconds for the whole call. The search uses them, unless it is sure of its answer sooner.
            start: Values for the variables, by name, or a `Solution`. The answer is never worse.
            judge: A model with the same variables, such as this one without its roundings. It ranks and improves the
                answers in place of this one, whose own scores are shown beside.
            reference: What counts as a hit in the statistics, in place of the answer: an objective, or an optimal
                proof from `prove`.
            sampler: `sa`, `tabu`, `sqa`, `exact`, `qaoa`, `qpu`, `hybrid`, any dimod sampler, or None to only search.
                A model is embedded on a structured sampler's graph, unless `embedding` is given.
            reads: How many samples to draw. On a chip it counts anneals, each of which reads every copy of the model.
            rounds: Shares the reads among this many jobs, and adapts the weights between them. By default there are up
                to 100, or 25 on a chip. With 1, the compiled model is sampled as it is.
            raw: Reports the reads as they are, with no repair and no search.
            polish: Multiplies the work of the local search; 0 only repairs.
            embedding: Samples the model on these chains, and on their chip.
            target: A chip to simulate, named as for `embed`. The model need not fit it.
            placement: How the model lies on a chip: as a `single` embedding, as many `copies` as fit, or in `parts`
                that are merged. `auto` tries copies, and turns to parts if the model is too large or too fine.
            noise: The standard deviation of a simulated control error on each bias, in the chip's units. It makes the
                run a simulation of a chip, at the chip's temperature.
            temperature: That of the simulated chip, in the same units. At 0, only the control errors are simulated.
            gauges: Shares the reads among this many spin-reversal transforms, each with its own control errors.
            params: The sampler's own options, such as `num_sweeps`. They may also be given as keywords.
            executor: Takes the long runs of the search, in place of this machine's cores. Any
                `concurrent.futures.Executor` will do, such as Dask's.
            progress: Shows bars on standard error, if that is a terminal.

        Raises:
            InfeasibleError: Presolve shows that the requirements contradict one another.
        """
        given: dict[str, Any] = {
            name: value for name, value in locals().items() if name not in ("self", "sampler_options")
        }
        began = time.time()
        from isingc.sampling import Request, solve

        given["params"] = {**(params or {}), **sampler_options}
        return solve(self._subject(), Request(**given), began)

    def _subject(self) -> "Subject":
        raise NotImplementedError
