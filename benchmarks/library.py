"""The library's functions."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import qpsolvers
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import qpsvm
from benchmarks import estimators
from benchmarks.estimators import Task, against_fastest, fitted, peer_fits
from benchmarks.harness import Race, Timed, at_each_size, certified, generated, targets, timed
from qpsvm.base.arrays import Floats
from qpsvm.kernels import Kernel

RBF = qpsvm.RBF("scale")
COMPARED = "clarabel-primal", "smo", "ipm"


@cache
def solved(n: int, kernel: Kernel) -> Timed:
    return timed(lambda: certified(qpsvm.solve(qpsvm.Problem(*generated(n), kernel=kernel))))


@at_each_size
def solve(n: int) -> Iterator[Race]:
    """From arrays to a certified gap of 1e-8, beside the faster peer at its default tolerance."""
    X, y = generated(n)
    t = targets(X)
    problems = {
        estimators.SVC: lambda: qpsvm.Problem(X, y, kernel=RBF),
        estimators.LINEAR: lambda: qpsvm.Problem(X, y),
        Task("NuSVC"): lambda: qpsvm.NuProblem(X, y, kernel=RBF),
        estimators.SVR: lambda: qpsvm.RegressionProblem(X, t, kernel=RBF),
        Task("NuSVR"): lambda: qpsvm.NuRegressionProblem(X, t, kernel=RBF),
        Task("OneClassSVM"): lambda: qpsvm.OneClassProblem(X, kernel=RBF),
    }
    for task, build in problems.items():
        seconds, solution = timed(lambda build=build: certified(qpsvm.solve(build())))
        title = f"`{type(solution.problem).__name__}`, {solution.problem.kernel.name}"
        yield against_fastest(title, seconds, peer_fits(task, n))


def _plain_gap(problem: qpsvm.Problem, alpha: Floats, b: float) -> float:
    X, y, support = problem.X, problem.y, alpha > 0
    signed, gamma = (alpha * y)[support], problem.gram.gamma
    blocks = np.array_split(X, 1 + len(X) // 500)
    scores = np.concatenate([rbf_kernel(block, X[support], gamma) @ signed for block in blocks])
    return signed @ scores[support] + np.maximum(0, 1 - y * (scores + b)).sum() - alpha.sum()


@at_each_size
def verify(n: int) -> Iterator[Race]:
    """The whole certificate of an RBF answer, beside the duality gap alone."""
    solution = solved(n, RBF).result
    answer = solution.problem, solution.alpha, solution.b
    plain = "`rbf_kernel` and NumPy", timed(_plain_gap, *answer).seconds
    yield Race("`verify`", timed(qpsvm.verify, *answer).seconds, *plain)
    libsvm = fitted("sklearn.svm", estimators.SVC, n).result
    seconds = timed(lambda: str(qpsvm.verify_svc(libsvm, *generated(n)))).seconds
    yield Race("`verify_svc` on LIBSVM's answer", seconds, *plain)


@at_each_size
def compare(n: int) -> Iterator[Race]:
    """Clarabel on the primal, smo and ipm, on a linear problem."""
    seconds, comparison = timed(qpsvm.compare, qpsvm.Problem(*generated(n)), COMPARED)
    alone = sum(s.timings.build + s.timings.solve for s in comparison.solutions.values())
    yield Race("`compare`", seconds, "its solvers alone", alone)


@at_each_size
def path(n: int) -> Iterator[Race]:
    """Ten values of C from 0.03 to 30, each certified."""
    Cs = np.geomspace(0.03, 30, 10)

    def together(problem: qpsvm.Problem) -> object:
        return list(map(certified, qpsvm.path(problem, Cs)))

    def apart(problem: qpsvm.Problem) -> object:
        return [qpsvm.solve(problem.with_parameters(C=C)) for C in Cs]

    for kernel in RBF, qpsvm.Linear():
        problem = qpsvm.Problem(*generated(n), kernel=kernel)
        ours, theirs = (timed(way, problem).seconds for way in (together, apart))
        yield Race(f"`path`, {kernel.name}", ours, "ten separate solves", theirs)


def _portfolio(n_assets: int) -> dict[str, Floats]:
    """A dense QP: the least risk for the return, with weights of 0 or more that sum to 1."""
    random = np.random.default_rng(0)
    factors = random.normal(size=(n_assets, n_assets // 2))
    return {
        "P": factors @ factors.T / n_assets + np.diag(random.uniform(0.01, 0.1, n_assets)),
        "q": -random.uniform(0, 0.1, n_assets),
        "A": np.ones((1, n_assets)),
        "b": np.ones(1),
        "lb": np.zeros(n_assets),
    }


def _monotone_fit(n_points: int) -> dict[str, Floats]:
    """A sparse QP: the smooth rising curve that is nearest to noisy points."""
    steps = sparse.diags([1.0, -1.0], [0, 1], shape=(n_points - 1, n_points), format="csc")
    points = np.linspace(0, 1, n_points) + np.random.default_rng(0).normal(0, 0.1, n_points)
    P = sparse.csc_matrix(sparse.eye(n_points) + 10 * steps.T @ steps)
    return {"P": P, "q": -points, "G": steps, "h": np.zeros(n_points - 1)}


@at_each_size
def qp(n: int) -> Iterator[Race]:
    """From arrays to a verified answer, beside PIQP at its defaults through qpsolvers.

    The sparse QP has a variable for each row, and the dense one for every twentieth.
    """
    for title, arrays in ("dense", _portfolio(n // 20)), ("sparse", _monotone_fit(n)):
        ours = timed(lambda arrays=arrays: certified(qpsvm.solve(qpsvm.QP(**arrays)))).seconds
        theirs = timed(qpsolvers.solve_qp, **arrays, solver="piqp").seconds
        yield Race(f"`solve`, a {title} `QP`", ours, "PIQP", theirs)
