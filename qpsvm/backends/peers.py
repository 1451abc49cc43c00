"""`libsvm` and `onedal`: SVM libraries, called through their scikit-learn estimators."""

import importlib
import time
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.ladder import Rung
from qpsvm.backends.options import COUNT, POSITIVE, SWITCH, in_effect
from qpsvm.backends.protocol import SVM_KINDS, Answer, Capabilities, Request
from qpsvm.base.arrays import Floats, dense
from qpsvm.certificate.status import Status
from qpsvm.machine.settings import settings
from qpsvm.svm.problem import SVMProblem

_OPTIONS = {"tol": POSITIVE, "max_iter": COUNT, "cache_size": POSITIVE, "shrinking": SWITCH}
_ESTIMATORS = {
    "c-svc": "SVC",
    "nu-svc": "NuSVC",
    "epsilon-svr": "SVR",
    "nu-svr": "NuSVR",
    "one-class": "OneClassSVM",
}
_CACHE_MB = 1000  # Their own 200 MB makes large problems recompute most of K.
_TOLERANCE_SHARE = 0.1  # Their tol bounds a KKT violation, which leaves a somewhat larger gap.
_LADDER = tuple(Rung(options={"tol": float(f"1e-{digits}")}) for digits in (1, 2, 3, 5, 7, 9, 11))


class Libsvm:
    """LIBSVM holds rows of K in float32, which limits its accuracy."""

    name = "libsvm"
    capabilities = Capabilities(
        "LIBSVM's SMO, through scikit-learn",
        kinds=SVM_KINDS,
        practical_rows=100_000,
        memory=lambda problem: min(_CACHE_MB << 20, 4 * problem.n_rows**2),
        needs_separable=True,
        imports=("sklearn.svm",),
        ladder=_LADDER,
    )

    def iteration_cap(self, problem: SVMProblem) -> int:
        """LIBSVM's own cap, which scikit-learn removes. It holds even untuned."""
        return max(10_000_000, 100 * problem.n_rows)

    def estimator(self, problem: SVMProblem, options: dict[str, Any]) -> Any:
        module, kernel = importlib.import_module(self.capabilities.imports[0]), problem.kernel
        model = getattr(module, _ESTIMATORS[problem.kind])(
            kernel=kernel.name, **vars(kernel), **problem.parameters, **options
        )
        # The status reports the cap. A warning filter would not be safe among threads.
        model._warn_from_fit_status = lambda: None
        return model

    def solve(self, problem: SVMProblem, request: Request) -> Answer:
        began = time.perf_counter()
        tuned = {"tol": _TOLERANCE_SHARE * request.tol, "cache_size": _CACHE_MB}
        options = {"max_iter": self.iteration_cap(problem)}
        options |= in_effect(self.name, request.options, tuned, _OPTIONS)
        model, X, weights = self.estimator(problem, options), problem.X, problem.sample_weight
        if sp.issparse(X):  # Both libraries want 32-bit indices, in arrays that they may write to.
            indices = X.indices.astype(np.int32), X.indptr.astype(np.int32)
            X = sp.csr_matrix((X.data.copy(), *indices), X.shape)
        uniform = problem.hard_margin or (weights == 1).all()
        build_seconds = time.perf_counter() - began

        model.fit(X, problem.y.copy(), None if uniform else weights.copy())
        iterations = int(np.max(model.n_iter_))
        capped = iterations >= options["max_iter"]
        return Answer(
            *_alpha_and_b(problem, model),
            solver_status="reached max_iter" if capped else "converged",
            claims_success=not capped,
            stopped=Status.ITERATION_LIMIT if capped else None,
            iterations=iterations,
            build_seconds=build_seconds,
            options=options,
        )


class Onedal(Libsvm):
    """Intel's oneDAL can stop on a stall and report success.

    On a precomputed kernel or a one-class problem it would hand over to LIBSVM in silence.
    """

    name = "onedal"
    capabilities = Capabilities(
        "oneDAL's two-level SMO, through scikit-learn-intelex",
        kinds=("c-svc", "nu-svc", "epsilon-svr", "nu-svr"),
        kernels=("linear", "poly", "rbf"),
        practical_rows=300_000,
        memory=lambda problem: min(_CACHE_MB << 20, 8 * problem.n_rows**2),
        needs_separable=True,
        imports=("sklearnex.svm",),
        extra="onedal",
        ladder=_LADDER,
    )

    def iteration_cap(self, problem: SVMProblem) -> int:
        """Its own default, in outer rounds."""
        return 10_000

    def estimator(self, problem: SVMProblem, options: dict[str, Any]) -> Any:
        return super().estimator(problem, options | {"n_jobs": settings().threads})


def _alpha_and_b(problem: SVMProblem, model: Any) -> tuple[Floats, float]:
    coefficients, b = np.zeros(problem.n_rows), float(np.ravel(model.intercept_)[0])
    coefficients[model.support_] = dense(model.dual_coef_).ravel()
    # y is the label, which the coefficient of a classifier carries.
    alpha = coefficients if problem.classes is None else abs(coefficients)
    if problem.kind == "nu-svc":  # They divide by the margin. In our scaling alpha sums to nu S.
        margin = problem.parameters["nu"] * problem.sample_weight.sum() / alpha.sum()
        return margin * alpha, margin * b
    return alpha, b


BACKENDS = [Libsvm(), Onedal()]
