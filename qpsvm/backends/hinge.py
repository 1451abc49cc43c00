"""`cvxpy-hinge`: the primal without constraints, as tutorials on cvxpy write it."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.libraries.cvxpy import Compiled, Cvxpy
from qpsvm.backends.protocol import SVM_KINDS, Answer, Request
from qpsvm.base.arrays import Floats
from qpsvm.formulations import Primal
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.recovery import beta_from_w

_CVXPY = Cvxpy()
# The values of C that stand in for a hard margin, one after another.
_PENALTIES = np.logspace(2, 16, 8)


class Hinge:
    """Minimise |w|^2/2 + C.max(0, 1 - margins), or the same loss of another model.

    The hinge is an exact penalty: once C exceeds every multiplier of the hard margin, the two
    optima are the same point. So for a hard margin C grows until no multiplier is near it.
    """

    name = "cvxpy-hinge"
    capabilities = replace(
        _CVXPY.capabilities,
        description=f"{_CVXPY.description}, on the hinge loss",
        kinds=SVM_KINDS,
        practical_rows=_CVXPY.practical_primal_rows,
        memory=lambda problem: _CVXPY.memory(Primal.size(problem)),
        needs_separable=True,
        imports=(*_CVXPY.imports, "scipy.optimize"),
    )

    def solve(self, problem: SVMProblem, request: Request) -> Answer:
        began = time.perf_counter()
        # A penalised problem always has an optimum.
        options = _CVXPY.options(replace(request, has_optimum=True))
        form, iterations = Primal(problem), 0
        build_seconds = time.perf_counter() - began
        all_bounds = [form.bounds]
        if problem.hard_margin:
            all_bounds = [np.full(len(form.bounds), C) for C in _PENALTIES]
        for bounds in all_bounds:
            answer = _minimise(form, bounds, options, request)
            iterations += answer.iterations or 0
            build_seconds += answer.build_seconds
            if 2 * answer.alpha.max() < bounds.max() or request.expired():
                break
        return answer.but(iterations=iterations, build_seconds=build_seconds, options=options)


def _minimise(form: Primal, bounds: Floats, options: dict[str, Any], request: Request) -> Answer:
    import cvxpy as cp

    began = time.perf_counter()
    x = cp.Variable(form.n_free)  # w, and then the intercepts
    # With a dense matrix, the bounds that cvxpy infers for HiGHS are 0 * inf, and its answer wrong.
    losses = cp.pos(sp.csr_array(form.G[:, : form.n_free]) @ x - form.h)
    objective = cp.sum_squares(x[: form.width]) / 2 + form.q[: form.n_free] @ x + bounds @ losses
    compiled = Compiled.of(objective, [], options)
    build_seconds = time.perf_counter() - began
    answer = compiled.solve(options, request).but(build_seconds=build_seconds)
    if x.value is None:
        return answer.but(alpha=np.zeros(form.problem.n_rows))
    # The loss has no constraints, so the solver has no multipliers to give.
    found, dual = np.asarray(x.value), form.dual.variables._replace(bounds=bounds)
    alpha, b, w = form.read(found, abs(beta_from_w(dual, form.features, found[: form.width])))
    return answer.but(alpha=alpha, b=b, w=w)


BACKENDS = [Hinge()]
