"""The library and the estimator."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

import qpsvm
from benchmarks import by_hand
from benchmarks.harness import (
    BATCH,
    RBF,
    Race,
    Timed,
    at_each_size,
    batch,
    certified,
    generated,
    timed,
)
from qpsvm.base.arrays import Floats
from qpsvm.kernels import Kernel

PEERS = {"LIBSVM": "sklearn.svm"} | ({"oneDAL": "sklearnex.svm"} if find_spec("sklearnex") else {})
COMPARED = "cvxpy-primal", "smo", "ipm"
_MOST_LINEAR_PEER_ROWS = 5000  # beyond this, LIBSVM takes minutes


@cache
def solved(n: int, kernel: Kernel) -> Timed:
    return timed(lambda: certified(qpsvm.solve(qpsvm.Problem(*generated(n), kernel=kernel))))


@cache
def fitted(module: str, n: int, kernel: str = "rbf", classes: int = 2) -> Timed:
    """`SVC` of this module, at its defaults."""
    return timed(import_module(module).SVC(kernel=kernel).fit, *generated(n, classes))


def _fits(task: str, ours: Timed, n: int, *setting: object) -> Iterator[Race]:
    for peer, module in PEERS.items():
        yield Race(task, ours.seconds, peer, fitted(module, n, *setting).seconds)


@at_each_size
def solve(n: int) -> Iterator[Race]:
    """From arrays to a certified gap of 1e-8, beside the peers at their default tolerance."""
    yield from _fits("`solve`, RBF", solved(n, RBF), n)
    yield from _fits("`SVC.fit`, RBF", fitted("qpsvm", n), n)
    linear, (X, y) = solved(n, qpsvm.Linear()), generated(n)
    if n <= _MOST_LINEAR_PEER_ROWS:
        yield from _fits("`solve`, linear", linear, n, "linear")
        yield from _fits("`SVC.fit`, linear", fitted("qpsvm", n, "linear"), n, "linear")
    clarabel = timed(by_hand.cvxpy_primal, X, 2.0 * y - 1, {"solver": "CLARABEL"})
    yield Race("`solve`, linear", linear.seconds, "cvxpy with Clarabel", clarabel.seconds)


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
    libsvm = fitted("sklearn.svm", n).result
    seconds = timed(lambda: str(qpsvm.verify_svc(libsvm, *generated(n)))).seconds
    yield Race("`verify_svc` on LIBSVM's answer", seconds, *plain)


@at_each_size
def compare(n: int) -> Iterator[Race]:
    """cvxpy-primal (up to its practical size), smo and ipm on a linear problem."""
    seconds, comparison = timed(qpsvm.compare, qpsvm.Problem(*generated(n)), COMPARED)
    alone = sum(s.timings.build + s.timings.solve for s in comparison.solutions.values())
    yield Race("`compare`", seconds, "its solvers alone", alone)


@at_each_size
def path(n: int) -> Iterator[Race]:
    """20 values of C from 0.03 to 30, each certified."""
    Cs = np.geomspace(0.03, 30, 20)

    def together(problem: qpsvm.Problem) -> object:
        return list(map(certified, qpsvm.path(problem, Cs)))

    def apart(problem: qpsvm.Problem) -> object:
        return [qpsvm.solve(problem.with_C(C)) for C in Cs]

    for kernel in RBF, qpsvm.Linear():
        problem = qpsvm.Problem(*generated(n), kernel=kernel)
        ours, theirs = (timed(way, problem).seconds for way in (together, apart))
        yield Race(f"`path`, {kernel.name}", ours, "20 separate solves", theirs)


def _predictions(models: dict[str, Timed], n: int, *setting: object) -> Iterator[Race]:
    for label, rows in (f"{BATCH:,} rows", batch()), ("one row", batch()[:1]):
        ours = {name: timed(model.result.predict, rows).seconds for name, model in models.items()}
        for peer, module in PEERS.items():
            theirs = timed(fitted(module, n, *setting).result.predict, rows).seconds
            for name, seconds in ours.items():
                yield Race(f"`{name}.predict`, {label}", seconds, peer, theirs)


@at_each_size
def predict(n: int) -> Iterator[Race]:
    """With an RBF model that was trained on so many rows."""
    yield from _predictions({"Solution": solved(n, RBF), "SVC": fitted("qpsvm", n)}, n)


@at_each_size
def multiclass(n: int) -> Iterator[Race]:
    """Ten classes, one against one, with the RBF kernel."""
    ours = fitted("qpsvm", n, "rbf", 10)
    yield from _fits("`SVC.fit`", ours, n, "rbf", 10)
    yield from _predictions({"SVC": ours}, n, "rbf", 10)
