"""cvxpy, a modelling layer. The solver is Clarabel unless the option `solver` names another."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from qpsvm.backends.ladder import Rung
from qpsvm.backends.libraries import clarabel, highs, osqp, piqp, scs
from qpsvm.backends.libraries.adapter import Ending, Library, answer_of
from qpsvm.backends.libraries.constraints import Inequalities
from qpsvm.backends.options import ANYTHING, SWITCH, Values, in_effect
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.errors import InputError
from qpsvm.qp.problem import QP

# Under cvxpy, these solvers get the same settings as when we call them directly.
_DIRECT: dict[str, Library] = {
    "CLARABEL": clarabel.Clarabel(),
    "HIGHS": highs.Highs(),
    "OSQP": osqp.Osqp(),
    "PIQP": piqp.Piqp(),
    "SCS": scs.Scs(),
}
_ENDINGS = {
    "optimal": Ending.SOLVED,
    "optimal_inaccurate": Ending.STALLED,
    "user_limit": Ending.ITERATION_LIMIT,
    "infeasible": Ending.INFEASIBLE,
    "infeasible_inaccurate": Ending.INFEASIBLE,
    "unbounded": Ending.UNBOUNDED,
    "unbounded_inaccurate": Ending.UNBOUNDED,
}


class Compiled(NamedTuple):
    """A cvxpy model, reduced to its solver's input. This splits cvxpy's `solve` for the clock."""

    model: Any
    data: Any
    chain: Any
    inverse: Any

    @classmethod
    def of(cls, objective: Any, constraints: list[Any], options: dict[str, Any]) -> "Compiled":
        import cvxpy as cp

        model = cp.Problem(cp.Minimize(objective), constraints)
        return cls(model, *model.get_problem_data(options["solver"], solver_opts=_native(options)))

    def call_solver(self, options: dict[str, Any]) -> Any:
        native = _native(options)
        verbose = native.pop("verbose", False)
        return self.chain.solve_via_data(self.model, self.data, False, verbose, native)

    def solve(self, options: dict[str, Any], request: Request) -> Answer:
        """Return how it ended. If the solver has a point, the model's variables then hold it."""
        import cvxpy as cp

        solver = options["solver"]
        limits = _DIRECT[solver].limits(request) if solver in _DIRECT else {}
        if solver == "HIGHS":
            highs.reset_threads()
        raw = self.call_solver(limits | options)
        if _was_interrupted(solver, raw):
            return answer_of(Ending.INTERRUPTED, "interrupted")
        result = self.chain.invert(raw, self.inverse)
        if result.status in cp.settings.SOLUTION_PRESENT:
            self.model.unpack(result)
        ending = _ENDINGS.get(result.status, Ending.FAILED)
        iterations = int(result.attr.get("num_iters") or 0)
        if ending is Ending.STALLED and iterations in map(options.get, ("max_iter", "max_iters")):
            ending = Ending.ITERATION_LIMIT
        elif ending is not Ending.SOLVED and request.expired():
            ending = Ending.TIME_LIMIT
        return answer_of(ending, result.status, iterations).but(method=solver)


def _native(options: dict[str, Any]) -> dict[str, Any]:
    """A copy for the solver, since cvxpy writes into the options that it gets."""
    return {name: value for name, value in options.items() if name != "solver"}


@cache
def _installed_solvers() -> list[str]:
    import cvxpy as cp

    return cp.installed_solvers()


def _was_interrupted(solver: str, raw: Any) -> bool:
    if solver == "OSQP":
        return osqp.ENDINGS.get(raw.info.status_val) is Ending.INTERRUPTED
    return solver == "SCS" and scs.ENDINGS.get(raw["info"]["status_val"]) is Ending.INTERRUPTED


class Cvxpy(Library):
    name = "cvxpy"
    description = "cvxpy with Clarabel, or a solver of your choice"
    imports = "cvxpy", "clarabel"
    practical_primal_rows = practical_dual_rows = 5000
    bytes_per_entry = 350  # cvxpy and the solver hold several sparse copies of each matrix.

    def ladder(self) -> tuple[Rung, ...]:
        """The native names depend on the solver, so the rungs vary the request's `tol`.

        The solvers' own tolerances come out at least a hundred times smaller than these.
        """
        return tuple(Rung(float(f"1e{2 - digits}")) for digits in self.ladder_digits)

    def known_options(self) -> dict[str, Values]:
        """These are cvxpy's own. The solver's come on top."""
        switches = dict.fromkeys(["verbose", "use_quad_obj", "accept_unknown"], SWITCH)
        return {"solver": ANYTHING, **switches}

    def tolerances(self, accuracy: float) -> dict[str, Any]:
        return {}

    def options(self, request: Request) -> dict[str, Any]:
        solver = str(request.options.get("solver", "CLARABEL")).upper()
        tuned: dict[str, Any] = {}
        if solver in _DIRECT:
            tuned, known = _DIRECT[solver].tuned(request), self.known_options()
            if request.options:
                known |= _DIRECT[solver].known_options()
        else:  # Only the solver knows its options.
            known = dict.fromkeys(request.options, ANYTHING)
        if solver != "CLARABEL" and solver not in _installed_solvers():
            raise InputError(
                f"cvxpy has no solver {solver}. The installed solvers are "
                f"{', '.join(_installed_solvers())}."
            )
        if solver == "CLARABEL":
            tuned["accept_unknown"] = True  # Otherwise cvxpy drops the point of a stalled run.
        options = in_effect(self.name, request.options, tuned, known) | {"solver": solver}
        if solver == "HIGHS":
            return highs.ITERATION_CAP | options
        return options

    def build(self, qp: QP, options: dict[str, Any]) -> tuple[Any, ...]:
        import cvxpy as cp

        x, rows = cp.Variable(qp.n_variables), Inequalities(qp)
        objective = qp.q @ x
        if not qp.is_lp:  # cvxpy's own test of convexity rejects valid Gram matrices.
            objective += cp.quad_form(x, cp.psd_wrap(qp.P)) / 2
        equalities = [qp.A @ x == qp.b] if qp.n_equalities else []
        inequalities = [rows.G @ x <= rows.h] if len(rows.h) else []
        compiled = Compiled.of(objective, equalities + inequalities, options)
        return compiled, x, equalities, inequalities, rows

    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        compiled, x, equalities, inequalities, rows = built
        answer = compiled.solve(options, request)
        if x.value is None:
            return answer
        y, z = (np.ravel([each.dual_value for each in side]) for side in (equalities, inequalities))
        return answer.but(x=x.value, y=y, **rows.split(z))
