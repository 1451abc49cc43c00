"""Turn the problems of other libraries into a `QP`."""

import sys
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.qp.checks import INFINITE_BOUND
from qpsvm.qp.problem import QP, Names


def as_qp(problem: Any) -> QP | None:
    """Return a `QP`, a `qpsolvers.Problem` or a `cvxpy.Problem` as a QP, and else None."""
    if isinstance(problem, QP):
        return problem
    if _is_problem_of("qpsolvers", problem):
        return QP(*problem.unpack())
    if _is_problem_of("cvxpy", problem):
        return _from_cvxpy(problem)
    return None


def from_ranges(
    P: Matrix | None, q: Floats, rows: Matrix, low: Floats, high: Floats, names: Names, **rest: Any
) -> QP:
    """Build a QP from low <= rows @ x <= high. `names.inequalities` names all those rows.

    The rows with low = high form A. G has the other upper limits, and then the lower ones negated.
    """
    rows = sp.csr_matrix(rows)
    equal = low == high
    above, below = ~equal & ~(high >= INFINITE_BOUND), ~equal & ~(low <= -INFINITE_BOUND)
    if given := names.inequalities:
        ranged = above & below
        of_A = [given[i] for i in np.flatnonzero(equal)]
        of_G = [
            f"{given[i]} ({side} limit)" if ranged[i] else given[i]
            for side, limited in (("upper", above), ("lower", below))
            for i in np.flatnonzero(limited)
        ]
        names = Names(names.variables, tuple(of_A), tuple(of_G))
    G, h = sp.vstack([rows[above], -rows[below]]), np.concatenate([high[above], -low[below]])
    return QP(P, q, G, h, rows[equal], high[equal], names=names, **rest)


def _is_problem_of(library: str, problem: Any) -> bool:
    """A library that was never imported cannot have made the object, so none is imported here."""
    return library in sys.modules and isinstance(problem, sys.modules[library].Problem)


def _from_cvxpy(problem: Any) -> QP:
    import cvxpy

    if problem.is_mixed_integer():
        raise InputError("The cvxpy problem has integer or boolean variables, so it is not a QP.")
    if not problem.is_qp():
        raise InputError(
            "The cvxpy problem is not a convex QP: it needs a convex quadratic objective and "
            "linear constraints."
        )
    try:
        data, _, inverse = problem.get_problem_data(cvxpy.PIQP)
    except (cvxpy.error.SolverError, cvxpy.error.ParameterError, ValueError) as error:
        raise InputError(f"cvxpy cannot state this problem as a QP: {error}") from error
    order, names = _own_variables_first(problem, data["param_prob"])
    lb, ub = (data.get(key) for key in ("lower_bounds", "upper_bounds"))
    return QP(
        sp.csc_matrix(data["P"])[:, order][order],
        data["q"][order],
        G=sp.csc_matrix(data["F"])[:, order],
        h=data["G"],
        A=sp.csc_matrix(data["A"])[:, order],
        b=data["b"],
        lb=None if lb is None else lb[order],
        ub=None if ub is None else ub[order],
        constant=inverse[-1]["offset"],
        names=Names(names),
        maximise=isinstance(problem.objective, cvxpy.Maximize),
    )


def _own_variables_first(problem: Any, programme: Any) -> tuple[list[int], tuple[str, ...]]:
    """Order and name the columns: the user's variables, and then those that cvxpy has added."""
    own = {variable.id: rank for rank, variable in enumerate(problem.variables())}
    order, names = [], []
    for variable in sorted(programme.variables, key=lambda v: own.get(v.id, len(own))):
        columns = programme.var_id_to_col[variable.id] + np.arange(variable.size)
        # cvxpy stores a matrix column by column, and NumPy's reshape expects it row by row.
        for index, column in np.ndenumerate(columns.reshape(variable.shape, order="F")):
            order.append(int(column))
            names.append(f"{variable.name()}{list(index) if index else ''}")
    return order, tuple(names)
