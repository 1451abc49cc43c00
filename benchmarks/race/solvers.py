"""Each contestant as a user would call it, and the timing of one in a process of its own."""

import importlib
import time
import warnings
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np
from scipy import sparse

import qpsvm
from benchmarks.race.cases import COEF0, DEGREE, Instance
from qpsvm.base.arrays import Floats, dense

CACHE_MB = 4000  # The peers' default of 200 MB would hold them back on the large problems.
MOST_RUNS, REPEAT_SECONDS = 5, 1.5  # A solver runs again until it reaches either.
WARM_UP_ROWS = 30  # of each class


class Answer(NamedTuple):
    alpha: Floats
    b: float
    w: Floats | None = None


def _qpsvm(problem: Instance) -> Answer:
    kernel = qpsvm.Linear()
    if problem.kernel == "rbf":
        kernel = qpsvm.RBF(problem.gamma)
    elif problem.kernel == "poly":
        kernel = qpsvm.Polynomial(degree=DEGREE, gamma=problem.gamma, coef0=COEF0)
    solution = qpsvm.solve(qpsvm.Problem(problem.X, problem.y, problem.C, kernel))
    if not solution.certificate.ok:
        raise RuntimeError(f"No time counts without a certificate:\n{solution}")
    return Answer(solution.alpha, solution.b, solution.w)


def _svc(module: str, problem: Instance) -> Answer:
    kernel = {"kernel": problem.kernel, "gamma": problem.gamma, "degree": DEGREE, "coef0": COEF0}
    svc = importlib.import_module(module).SVC(C=problem.C, cache_size=CACHE_MB, **kernel)
    svc.fit(problem.X, problem.y)
    alpha = np.zeros(len(problem.y))
    alpha[svc.support_] = abs(dense(svc.dual_coef_)).ravel()
    return Answer(alpha, float(svc.intercept_[0]))


def _piqp(problem: Instance) -> Answer:
    """Minimise |w|^2 / 2 + C sum(slack), with y (X w + b) + slack >= 1 and slack >= 0."""
    import piqp

    (n, d), y = problem.X.shape, problem.y[:, None]
    margins = [sparse.csr_array(problem.X).multiply(y), sparse.csr_array(y), sparse.eye_array(n)]
    variable = np.arange(d + 1 + n)
    is_w, is_slack = variable < d, variable > d
    solver = piqp.SparseSolver()
    solver.setup(
        P=sparse.csc_matrix(sparse.diags_array(is_w.astype(float))),
        c=problem.C * is_slack.astype(float),
        G=sparse.csc_matrix(sparse.hstack(margins)),
        h_l=np.ones(n),
        x_l=np.where(is_slack, 0.0, -np.inf),
    )
    solver.solve()
    x = np.array(solver.result.x)
    return Answer(np.clip(solver.result.z_l, 0, problem.C), x[d], x[:d])


class Solver(NamedTuple):
    package: str
    solve: Callable[[Instance], Answer]


SOLVERS = {
    "qpsvm": Solver("qpsvm", _qpsvm),
    "LIBSVM": Solver("sklearn", partial(_svc, "sklearn.svm")),
    "oneDAL": Solver("sklearnex", partial(_svc, "sklearnex.svm")),
    "PIQP": Solver("piqp", _piqp),
}


def time_solver(name: str, problem: Instance, limit: float) -> tuple[float, Answer] | None:
    """The quickest run and its answer, or None if the first run takes longer than `limit`."""
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_runs, args=(name, problem, sender))
    process.start()
    sender.close()
    try:
        receiver.recv()  # The warm-up is over.
        if not receiver.poll(limit):
            return None
        return min(iter(receiver.recv, None), key=lambda run: run[0])
    except EOFError:
        raise RuntimeError(f"{name} failed; its error is printed above.") from None
    finally:
        process.kill()
        process.join()


def _runs(name: str, problem: Instance, sender: Connection) -> None:
    """Send a signal after the warm-up, then each run's time and answer, then None."""
    warnings.simplefilter("ignore")
    solve = SOLVERS[name].solve
    few = [np.flatnonzero(problem.y == label)[:WARM_UP_ROWS] for label in (-1, 1)]
    solve(problem.take(np.concatenate(few)))
    sender.send("ready")

    total = 0.0
    for run in range(MOST_RUNS):
        # Another order of the rows each time, so that nothing can be remembered between runs.
        order = np.random.default_rng(run).permutation(len(problem.y))
        shuffled = problem.take(order)
        began = time.perf_counter()
        answer = solve(shuffled)
        seconds = time.perf_counter() - began
        sender.send((seconds, answer._replace(alpha=answer.alpha[np.argsort(order)])))
        total += seconds
        # A first run pays for fresh memory, so even a slow solver gets a second.
        if run and total > REPEAT_SECONDS:
            break
    sender.send(None)
