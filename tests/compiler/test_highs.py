"""HiGHS is shared with the user's own code, in one process."""

from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np
import pytest

from isingc import highs


def ours():
    """The least whole x with 2x >= 5."""
    return highs.minimise(np.ones(1), np.array([[2]]), np.array([5.0]), np.array([np.inf]), np.zeros(1), whole=True)


def users():
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("threads", 4)
    x = solver.addIntegral(ub=9)
    solver.addConstr(2 * x >= 5)
    solver.minimize(x)
    return solver.getSolution().col_value if solver.getModelStatus() == highspy.HighsModelStatus.kOptimal else None


@pytest.mark.parametrize("order", [(users, ours, users), (ours, users, ours)])
def test_our_solves_and_the_users_leave_each_other_alone(order):
    with ThreadPoolExecutor(1) as fresh:  # a new thread has no scheduler yet, like a new process
        assert [list(result) for result in fresh.map(lambda solve: solve(), order)] == [[3]] * 3


def test_a_program_with_no_solution_gives_none():
    assert highs.minimise(np.ones(1), np.array([[1]]), np.array([-2.0]), np.array([-1.0]), np.zeros(1)) is None


def test_a_failure_of_highs_is_not_taken_for_no_solution(monkeypatch):
    monkeypatch.setattr(highspy.Highs, "run", lambda self: highspy.HighsStatus.kError)
    with pytest.raises(RuntimeError, match="failed to run"):
        ours()
