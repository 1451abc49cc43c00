"""Generated problems that mix hazards end with a proof, and the proof holds in 80 digits."""

import numpy as np
import pytest

import qpsvm
from tests.hazards import exact_gap, hazardous_problem
from tests.samples import OWN_BACKENDS, Canned, clouds, solve_quietly


def assert_true_if_optimal(solution):
    if solution.status == "optimal":
        assert abs(exact_gap(solution)) <= 1e-8 + solution.certificate.allowance
        assert solution.certificate.allowance <= 1e-6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(150))
def test_no_optimum_is_false_and_auto_misses_only_what_float64_cannot_hold(seed):
    problem, _ = hazardous_problem(seed, most_rows=120)
    solutions = {backend: solve_quietly(problem, backend) for backend in OWN_BACKENDS}
    statuses = {solution.status for solution in solutions.values()}
    assert not statuses >= {"optimal", "infeasible"}
    assert "failed" not in statuses
    for solution in solutions.values():
        assert_true_if_optimal(solution)
    if solutions["auto"].status not in ("optimal", "infeasible"):
        rounding_of_margins = np.finfo(float).eps * solutions["auto"].alpha @ problem.gram.diagonal
        assert rounding_of_margins > 1, solutions["auto"].message


def test_the_exact_gap_sees_a_small_error():
    problem = qpsvm.Problem(*clouds(30, 2), kernel=qpsvm.RBF(1.0))
    alpha = qpsvm.solve(problem).alpha * (1 - 1e-5)
    wrong = solve_quietly(problem, Canned(qpsvm.Answer(np.array(alpha))), polish=False)
    assert exact_gap(wrong) == pytest.approx(wrong.gap, rel=1e-4)
    assert exact_gap(wrong) > 1e-7
