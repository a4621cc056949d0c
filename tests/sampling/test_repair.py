import numpy as np

import isingc as ic
from isingc.sampling.repair import repair
from isingc.sampling.scoring import Scorer


def test_repair_picks_the_best_candidate_and_leaves_the_rest():
    model = ic.Model()
    k = model.choice("k", 4, 3)
    model.require(k[2] != 3)
    model.maximize(k.sum())
    levels = np.array([[-1, 0, -1], [1, 0, -1], [0, 0, -1]])
    two_tokens, no_token = [1, 0, 1, 0], [0, 0, 0, 0]
    candidates = dict.fromkeys(range(3), np.array([two_tokens, no_token, no_token], bool).T)
    repaired = repair(Scorer(model.program), levels, candidates, np.random.default_rng(0))
    assert repaired.levels.T.tolist() == [[2, 1, 0], [0, 0, 0], [3, 3, 2]]
    assert repaired.energy.tolist() == [-3, 0, -8]
