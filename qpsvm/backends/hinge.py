"""`cvxpy-hinge`: the primal without constraints, as tutorials on cvxpy write it."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.libraries.cvxpy import Compiled, Cvxpy
from qpsvm.backends.protocol import SVM_KINDS, Answer, Request
from qpsvm.base.arrays import Floats, dense
from qpsvm.formulations import Primal
from qpsvm.svm.problem import SVMProblem

_CVXPY = Cvxpy()
# The values of C that stand in for a hard margin, one after another.
_PENALTIES = np.logspace(2, 16, 8)
# How near a row must be to count as on its margin depends on the solver's accuracy.
_MARGIN_WIDTHS = np.logspace(-9, -1, 5)
_NEGLIGIBLE_GAP = 1e-10  # relative to the multipliers' sum; no other width is tried after this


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
    alpha, b, w = form.read(x.value, multipliers_from_kkt(form, bounds, x.value))
    return answer.but(alpha=alpha, b=b, w=w)


def multipliers_from_kkt(form: Primal, bounds: Floats, x: Floats) -> Floats:
    """Return the multipliers that go with a primal optimum, x = (w, b), which came without them.

    A multiplier is at its bound where the loss is positive, and 0 where the constraint has room.
    Those between solve the equations of stationarity by least squares within the box. Several
    widths of the margin are tried, and the one that leaves the least gap is kept.
    """
    from scipy.optimize import lsq_linear

    normals = sp.csr_array(-form.G[:, : form.n_free])
    surplus = normals @ x + form.h
    gradient = np.r_[x[: form.width], form.dual.totals]
    unit = float(abs(form.h).mean() or abs(normals @ x).mean() + abs(x[-1]))  # the size of f
    best, least_gap, n_tried = np.zeros(len(bounds)), math.inf, -1
    for width in unit * _MARGIN_WIDTHS:
        on_margin = np.flatnonzero(abs(surplus) <= width)
        if len(on_margin) == n_tried:
            continue
        n_tried, a = len(on_margin), np.where(surplus < -width, bounds, 0)
        missing = gradient - normals.T @ a
        if len(on_margin):
            system = dense(normals[on_margin]).T
            size = max(abs(missing).max(), math.ulp(1) * bounds.max())  # BVLS has absolute tests.
            box = 0, bounds[on_margin] / size
            found = size * lsq_linear(system, missing / size, box, "bvls", tol=1e-14).x
            a[on_margin], missing = np.clip(found, 0, bounds[on_margin]), missing - system @ found
        of_w, of_intercepts = np.split(missing, [form.width])
        slackness = a @ np.maximum(surplus, 0) + (bounds - a) @ np.maximum(-surplus, 0)
        gap = of_w @ of_w / 2 + unit * abs(of_intercepts).sum() + slackness
        if gap < least_gap:
            best, least_gap = a, gap
        if gap <= _NEGLIGIBLE_GAP * unit * a.sum():
            break
    return best


BACKENDS = [Hinge()]
