"""A tiny solve of the same kind as a task, which pays for imports and compilation off the clock."""

import math
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from qpsvm.data.settings import Settings
from qpsvm.qp.problem import QP
from qpsvm.runner.digest import digest
from qpsvm.runner.task import SVMInput, Task

_SECONDS = 12.0  # or the time limit, if that is longer
_EXTRA_MB = 1024  # on top of the memory limit, for a solver that compiles on its first call


def warm_up_for(task: Task) -> Task:
    given = task.problem
    return replace(
        task,
        problem=_small_qp(given) if isinstance(given, QP) else _small_svm(given),
        time_limit=max(task.time_limit, _SECONDS),
        memory_limit=task.memory_limit and task.memory_limit + _EXTRA_MB,
        trace=False,
    )


def kind_of(task: Task) -> str:
    """Equal for tasks that have the same warm-up."""
    given = task.problem
    if isinstance(given, QP):
        form = [given.kind, given.sparse]
    else:
        form = [repr(_kind_of_svm(given.settings)), sp.issparse(given.X)]
    return digest(task.backend, task.options, task.presolve, task.polish, form)


def _kind_of_svm(settings: Settings) -> Settings:
    C = math.inf if math.isinf(settings["C"]) else 1.0
    return Settings(type=settings["type"], kernel=settings["kernel"], C=C).effective()


def _small_svm(given: SVMInput) -> SVMInput:
    """Twelve separable rows. Their labels serve as regression targets too."""
    y = np.tile([-1, 1], 6)
    X = np.random.default_rng(0).random((len(y), 3)) + y[:, None] + 2
    if given.settings["kernel"] == "precomputed":
        X = X @ X.T
    return SVMInput(
        sp.csr_array(X) if sp.issparse(given.X) else X,
        None if given.y is None else y,
        None,
        _kind_of_svm(given.settings),
    )


def _small_qp(given: QP) -> QP:
    P = sp.eye_array(3) if given.sparse else np.eye(3)
    return QP(P, [-1, -2, 1], G=[[0, 1, 0]], h=[0.5], A=[[1, 1, 1]], b=[1], lb=0)
