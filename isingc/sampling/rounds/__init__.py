"""Sampling in rounds: the method of multipliers, with a sampler as its minimiser.

A proved weight must outweigh the worst case, so an annealer freezes the constraints long before it feels the objective.
Rounds start from weak weights, and learn from each round's reads what keeps the next ones nearly feasible.
"""

from isingc.sampling.rounds.history import History, Round, describe_rounds, judge_reads
from isingc.sampling.rounds.loop import RunInRounds, count_rounds
from isingc.sampling.rounds.tuner import Tuner

__all__ = ["History", "Round", "RunInRounds", "Tuner", "count_rounds", "describe_rounds", "judge_reads"]
