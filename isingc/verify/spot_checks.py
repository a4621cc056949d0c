"""The sampled part of the last method: does the circuit that the passes left still mean what the program does?"""

import numpy as np

from isingc.circuit.reach import distinct_columns
from isingc.ir.numbers import Array
from isingc.verify.referee import Referee

_MOST_ASSIGNMENTS, _LEAST_ASSIGNMENTS, _ASSIGNMENT_WORK = 4_096, 16, 2**24
_READS, _MOST_SWEEPS, _LEAST_SWEEPS, _ANNEALING_WORK = 16, 1_000, 20, 2**27


def annealed(referee: Referee, rng: np.random.Generator) -> Array:
    """Low states, from short anneals. They find feasible assignments where chance does not."""
    from dwave.samplers import SimulatedAnnealingSampler

    artifact, scales = referee.artifact, referee.lowering.scales
    size = artifact.bqm.num_variables + artifact.bqm.num_interactions
    if not referee.landscape.magnitude:
        return np.zeros((artifact.bqm.num_variables, 1), np.uint8)
    sweeps = int(np.clip(_ANNEALING_WORK // (_READS * size), _LEAST_SWEEPS, _MOST_SWEEPS))
    reads = int(np.clip(_ANNEALING_WORK // (sweeps * size), 1, _READS))
    betas = 0.1 / max(scales.heaviest, scales.step), 10 / min(scales.step, scales.lightest or scales.step)
    seed = int(rng.integers(2**31))
    sampler = SimulatedAnnealingSampler()
    return artifact.bits(sampler.sample(artifact.bqm, num_reads=reads, num_sweeps=sweeps, beta_range=betas, seed=seed))


def spot_check(referee: Referee, low_states: Array, rng: np.random.Generator) -> tuple[int, Array]:
    """Tries random assignments, those of the low states, and neighbours of the feasible ones among them.

    Returns how many it tried, and the state of lowest energy that it met.
    """
    artifact, program = referee.artifact, referee.program
    first, counts = program.level_ranges
    count = int(np.clip(_ASSIGNMENT_WORK // referee.work, _LEAST_ASSIGNMENTS, _MOST_ASSIGNMENTS)) // 2
    ends = first[:, None] + (counts[:, None] - 1) * (np.arange(count) % 2)
    is_random = rng.random(ends.shape) < rng.uniform(-0.1, 1.5, count)  # uniform draws would never near a sum's ends
    decoded = np.maximum(artifact.readout.levels(low_states), first[:, None])
    levels = np.hstack([decoded, np.where(is_random, program.random_levels(rng, count), ends)])

    tried, lowest = np.zeros((len(first), 0), np.int64), _lowest(referee, low_states)
    for _ in range(2):
        fresh = distinct_columns(np.hstack([tried, levels]))[0] - tried.shape[1]
        levels = levels[:, fresh[fresh >= 0]]
        tried, parents = np.hstack([tried, levels]), [decoded]
        for batch in referee.batches(levels.shape[1]):
            parents.append(levels[:, batch][:, referee.check_assignments(levels[:, batch])])
            states = artifact.encode_levels(levels[:, batch])
            _check_unbroken(referee, states)
            lowest = _lowest(referee, np.hstack([lowest, states]))
        levels = rng.choice(np.hstack(parents), count, axis=1)
        levels = np.where(rng.random(levels.shape) * len(first) < 1.5, program.random_levels(rng, count), levels)
    _check_unbroken(referee, low_states)
    return tried.shape[1], lowest


def _check_unbroken(referee: Referee, states: Array) -> None:
    is_whole = ~referee.artifact.broken(states).any(axis=0)
    if is_whole.any():
        referee.check_states(states[:, is_whole], "a state that breaks no gadget")


def _lowest(referee: Referee, states: Array) -> Array:
    return states[:, [referee.landscape.energies(states).argmin()]]
