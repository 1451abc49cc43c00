"""What our adapters add to the solvers that they call."""

from collections.abc import Callable, Sequence
from functools import partial

import qpsvm
from benchmarks import by_hand
from benchmarks.harness import Race, Table, generated, race_table, timed
from qpsvm.kernels import Kernel

_LINEAR, _RBF = qpsvm.Linear(), qpsvm.RBF(by_hand.GAMMA)
_CALLS: list[tuple[str, Kernel, Callable[..., None]]] = [
    ("cvxpy-primal", _LINEAR, by_hand.cvxpy_primal),
    ("cvxpy-hinge", _LINEAR, by_hand.cvxpy_hinge),
    ("cvxpy-dual", _LINEAR, by_hand.cvxpy_dual),
    ("cvxpy-dual", _RBF, partial(by_hand.cvxpy_dual, rbf=True)),
    ("cvxopt-primal", _LINEAR, by_hand.cvxopt_primal),
    ("cvxopt-dual", _LINEAR, by_hand.cvxopt_dual),
    ("cvxopt-dual", _RBF, partial(by_hand.cvxopt_dual, rbf=True)),
]


def adapters(sizes: Sequence[int]) -> Table:
    """Building, solving and reading the answer, beside a hand-written call with the same settings.

    It has up to 1,000 rows. Polishing and verifying, which that call lacks, are left out.
    """
    X, labels = generated(min(1000, max(sizes)))
    y = 2.0 * labels - 1

    def solve(backend: str, kernel: Kernel) -> qpsvm.Solution:
        return qpsvm.solve(qpsvm.Problem(X, y, by_hand.C, kernel), backend)

    races = []
    for backend, kernel, call in _CALLS:
        seconds, solution = timed(solve, backend, kernel)
        ours = seconds - solution.timings.polish - solution.timings.verify
        theirs = timed(call, X, y, dict(solution.options)).seconds
        races.append(Race(f"`{backend}`, {kernel.name}", ours, "by hand", theirs))
    return race_table(races)
