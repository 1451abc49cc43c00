"""The adapter for SVM libraries that offer scikit-learn's `SVC` interface."""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.options import COUNT, POSITIVE, SWITCH, in_effect
from qpsvm.backends.protocol import Answer, Capabilities, Request
from qpsvm.base.arrays import dense
from qpsvm.certificate.status import Status
from qpsvm.svm.classification import Problem

_OPTIONS = {"tol": POSITIVE, "max_iter": COUNT, "cache_size": POSITIVE, "shrinking": SWITCH}
CACHE_MB = 1000


@dataclass(frozen=True)
class Peer:
    """The first of the capabilities' imports is the module that has `SVC`."""

    name: str
    capabilities: Capabilities
    most_iterations: Callable[[Problem], int]  # holds even untuned, so that every call ends

    def solve(self, problem: Problem, request: Request) -> Answer:
        tuned = {"tol": 0.1 * request.tol, "cache_size": CACHE_MB}
        options: dict[str, Any] = {"max_iter": self.most_iterations(problem)}
        options |= in_effect(self.name, request.options, tuned, _OPTIONS)

        began = time.perf_counter()
        X, weights = problem.gram.X, problem.sample_weight
        if sp.issparse(X):  # Both libraries want 32-bit indices, in arrays that they may write to.
            indices = X.indices.astype(np.int32), X.indptr.astype(np.int32)
            X = sp.csr_matrix((X.data.copy(), *indices), X.shape)
        model = importlib.import_module(self.capabilities.imports[0]).SVC(
            C=problem.C, kernel=problem.kernel.name, **vars(problem.kernel), **options
        )
        # The status reports the cap. A warning filter would not be safe among threads.
        model._warn_from_fit_status = lambda: None
        build_seconds = time.perf_counter() - began

        uniform = problem.hard_margin or (weights == 1).all()
        model.fit(X, problem.y, None if uniform else weights.copy())
        alpha = np.zeros(problem.n_rows)
        alpha[model.support_] = abs(dense(model.dual_coef_)[0])
        iterations = int(np.max(model.n_iter_))
        capped = iterations >= options["max_iter"]
        return Answer(
            alpha,
            float(model.intercept_[0]),
            solver_status="reached max_iter" if capped else "converged",
            claims_success=not capped,
            stopped=Status.ITERATION_LIMIT if capped else None,
            iterations=iterations,
            build_seconds=build_seconds,
            options=options,
        )
