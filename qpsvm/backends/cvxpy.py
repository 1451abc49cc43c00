"""cvxpy on the primal, the dual and the hinge-loss form. The solver is Clarabel unless named."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.options import in_effect
from qpsvm.backends.protocol import Answer, Capabilities, Request
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.formulations import (
    Dual,
    Form,
    Point,
    Primal,
    alpha_from_kkt,
    feature_entries,
    features,
)
from qpsvm.svm.classification import Problem

_TIME_LIMIT_OPTIONS = {
    "CLARABEL": "time_limit",
    "OSQP": "time_limit",
    "HIGHS": "time_limit",
    "SCS": "time_limit_secs",
}
_BYTES_PER_ENTRY = 350  # cvxpy and the solver hold several sparse copies of each matrix


def _tuned(solver: str, tol: float) -> dict[str, Any]:
    settings: dict[str, dict[str, Any]] = {
        "CLARABEL": {
            "tol_gap_abs": 1e-6 * tol,
            "tol_gap_rel": 1e-4 * tol,
            "tol_feas": 1e-4 * tol,
            "static_regularization_constant": 1e-12,
            # The problem is known to have an optimum, and large multipliers only look unbounded.
            "tol_infeas_abs": 1e-30,
            "tol_infeas_rel": 1e-30,
            "accept_unknown": True,  # A stalled run mostly holds a good answer.
        },
        "OSQP": {"eps_abs": 0.01 * tol, "eps_rel": 0.01 * tol, "max_iter": 200_000},
        "SCS": {"eps_abs": 0.01 * tol, "eps_rel": 0.01 * tol},
    }
    return settings.get(solver, {})


class _NoAnswer(Exception):
    """The solver returned no point."""


class _Session:
    """Runs cvxpy models for one request, and keeps account of them."""

    def __init__(self, request: Request) -> None:
        self.request = request
        given = dict(request.options)
        self.solver = str(given.pop("solver", "CLARABEL")).upper()
        # HiGHS has no limit of its own, and its QP method can cycle.
        cap = {"qp_iteration_limit": 100_000} if self.solver == "HIGHS" else {}
        self.options = cap | in_effect("cvxpy", given, _tuned(self.solver, request.tol))
        self.status, self.iterations, self.build_seconds = "", 0, 0.0
        if request.options.keys() - {"tuned"}:
            self._try_options()
        self.building_since = time.perf_counter()

    def _try_options(self) -> None:
        """Only the solver knows its settings, so it gets them with a problem that cannot fail."""
        import cvxpy as cp

        x = cp.Variable()
        try:
            model = cp.Problem(cp.Minimize(x**2), [x >= 1])
            data, chain, _ = model.get_problem_data(self.solver)
            self._call(model, data, chain, self.options)
        except Exception as error:
            raise InputError(
                f"cvxpy refuses the options {dict(self.request.options)}: {error} "
                f"(The installed solvers are {', '.join(cp.installed_solvers())}.)"
            ) from None

    @staticmethod
    def _call(model: Any, data: Any, chain: Any, options: dict[str, Any]) -> Any:
        options = dict(options)  # cvxpy writes into it
        return chain.solve_via_data(model, data, False, options.pop("verbose", False), options)

    def minimise(self, objective: Any, constraints: list[Any]) -> None:
        """The steps of cvxpy's `solve`, taken apart to time them and to raise no warning."""
        import cvxpy as cp

        model = cp.Problem(cp.Minimize(objective), constraints)
        data, chain, inverse = model.get_problem_data(self.solver, solver_opts=dict(self.options))
        self.build_seconds += time.perf_counter() - self.building_since
        limit = {}
        if self.solver in _TIME_LIMIT_OPTIONS and self.request.deadline < math.inf:
            limit = {_TIME_LIMIT_OPTIONS[self.solver]: max(self.request.seconds_left, 1e-6)}
        result = chain.invert(self._call(model, data, chain, limit | self.options), inverse)
        self.status = result.status
        self.iterations += int(result.attr.get("num_iters") or 0)
        self.building_since = time.perf_counter()
        if result.status not in cp.settings.SOLUTION_PRESENT:
            raise _NoAnswer
        model.unpack(result)

    def answer(self, point: Point, stopped: Status | None = None) -> Answer:
        if self.status != "optimal" and self.request.expired():
            stopped = Status.TIME_LIMIT
        elif self.status == "user_limit":
            stopped = Status.ITERATION_LIMIT
        return Answer(
            *point,
            solver_status=self.status,
            claims_success=self.status == "optimal",
            stopped=stopped,
            iterations=self.iterations,
            method=self.solver,
            build_seconds=self.build_seconds,
            options={"solver": self.solver, **self.options},
        )


def _solve_standard(qp: Form, session: _Session) -> Point:
    import cvxpy as cp

    x = cp.Variable(len(qp.q))
    if isinstance(qp, Dual) and _has_thin_root(qp.problem):
        quadratic = cp.sum_squares(qp.root @ x)
    else:  # cvxpy's own test of convexity rejects valid Gram matrices.
        quadratic = cp.quad_form(x, cp.psd_wrap(qp.P))
    inequalities = [qp.G @ x <= qp.h] if len(qp.h) else []
    equalities = [qp.A @ x == 0] if len(qp.A) else []
    identity = sp.eye_array(len(qp.q), format="csr")
    box = [
        sign * identity[finite] @ x <= sign * side[finite]
        for sign, side in ((-1, qp.lower), (1, qp.upper))
        if (finite := np.isfinite(side)).any()
    ]
    session.minimise(quadratic / 2 + qp.q @ x, [*inequalities, *equalities, *box])
    z, nu = (np.ravel(rows[0].dual_value) if rows else None for rows in (inequalities, equalities))
    return qp.read(np.asarray(x.value), z, nu)


def _has_thin_root(problem: Problem) -> bool:
    return 2 * feature_entries(problem) < problem.n_rows**2


def _solve_hinge(problem: Problem, session: _Session) -> Point:
    """Minimise |w|^2/2 + C.max(0, 1 - margins), without constraints.

    The hinge is an exact penalty: once C exceeds every multiplier of the hard margin, the two
    optima are the same point. So for a hard margin C grows until no multiplier is near it.
    """
    import cvxpy as cp

    phi, y = features(problem), problem.y
    w, b = cp.Variable(phi.shape[1]), cp.Variable()
    # With a dense matrix, the bounds that cvxpy infers for HiGHS are 0 * inf, and its answer wrong.
    losses = cp.pos(1 - sp.csr_array(phi * y[:, None]) @ w - b * y)
    ladder = (np.full(len(y), C) for C in np.logspace(2, 16, 8))
    for bounds in ladder if problem.hard_margin else [problem.bounds]:
        session.minimise(cp.sum_squares(w) / 2 + bounds @ losses, [])
        weights, intercept = np.asarray(w.value), np.asarray(b.value).item()
        alpha = alpha_from_kkt(phi, y, bounds, weights, intercept)
        if (2 * alpha < bounds).all() or session.request.expired():
            break
    return Point(alpha, intercept, weights if problem.linear else None)


@dataclass(frozen=True)
class Cvxpy:
    name: str
    method: Callable[[Problem, _Session], Point]
    capabilities: Capabilities

    def solve(self, problem: Problem, request: Request) -> Answer:
        session = _Session(request)
        try:
            return session.answer(self.method(problem, session))
        except _NoAnswer:
            return session.answer(Point(np.zeros(problem.n_rows), None, None), Status.FAILED)


def _capabilities(form: str, entries: Callable[[Problem], float]) -> Capabilities:
    return Capabilities(
        f"cvxpy with Clarabel, or a solver of your choice, on the {form}",
        practical_rows=5000,
        memory=lambda problem: _BYTES_PER_ENTRY * entries(problem),
        stoppable=True,
        needs_separable=True,
        imports=("cvxpy", "clarabel", "scipy.optimize"),
    )


BACKENDS = (
    Cvxpy(
        "cvxpy-primal",
        lambda problem, session: _solve_standard(Primal(problem), session),
        _capabilities("primal", feature_entries),
    ),
    Cvxpy(
        "cvxpy-dual",
        lambda problem, session: _solve_standard(Dual(problem), session),
        _capabilities("dual", lambda p: feature_entries(p) if _has_thin_root(p) else p.n_rows**2),
    ),
    Cvxpy("cvxpy-hinge", _solve_hinge, _capabilities("hinge loss", feature_entries)),
)
