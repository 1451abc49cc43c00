"""`verify`: the certificate of anyone's answer, to an SVM or to a QP."""

from dataclasses import replace
from typing import Any

from qpsvm.backends.protocol import QP_KIND
from qpsvm.base.errors import InputError
from qpsvm.solving.pipeline import as_problem
from qpsvm.svm.verification import verify as verify_svm

_FITTED_ALPHA = "No alpha was given, so qpsvm fitted one to w."
_FITTED_ALPHA_FAILS = (
    "A failed condition on alpha means that none was found that proves this w and b optimal. "
    "Look for the fault in w and b. The gap bounds their error, and may overstate it."
)


def verify(
    problem: Any,
    alpha: Any = None,
    b: float | None = None,
    w: Any = None,
    tol: float = 1e-8,
    *,
    x: Any = None,
    y: Any = None,
    z: Any = None,
    z_box: Any = None,
) -> Any:
    """Check an answer against the KKT conditions and the duality gap, from the data alone.

    Parameters
    ----------
    problem : an SVM problem, a QP, a qpsolvers.Problem, or a cvxpy.Problem that is a QP
    alpha : array of shape (n_rows,), optional
        An SVM's multipliers, signed for regression. If they are left out, those that fit `w`
        best are found. For a QP, this second argument is `x`.
    b : float, optional
        The intercept in f(x) = w.x + b. By default the best one for w is taken.
    w : array of shape (n_features,), optional
        For the linear kernel only. By default it is built from alpha.
    tol : float
        The limit on the relative gap and residuals.
    x, y, z, z_box : arrays, optional
        A QP's variables, and the multipliers of Ax = b, of Gx <= h and of the bounds. The
        multipliers that are left out are found.

    Returns
    -------
    Certificate
        `ok` says whether the answer is optimal. If it is not, `hints` names the usual slips that
        would explain why.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> qpsvm.verify(problem, [0.25, 0, 0.25]).ok
    True
    >>> qpsvm.verify(qpsvm.QP([[2.0]], [-4.0], ub=1), x=[1.0]).ok
    True
    """
    problem = as_problem(problem, "For a fitted estimator, call qpsvm.verify_svc(svc, X, y).")
    if problem.kind != QP_KIND:
        if any(part is not None for part in (x, y, z, z_box)):
            raise InputError("An answer to an SVM has `alpha`, `b` and `w`, not `x` and `y`.")
        certificate = verify_svm(problem, alpha, b, w, tol)
        if alpha is not None:
            return certificate
        note = _FITTED_ALPHA if certificate.ok else f"{_FITTED_ALPHA} {_FITTED_ALPHA_FAILS}"
        return replace(certificate, notes=(*certificate.notes, note))
    if b is not None or w is not None or (alpha is not None and x is not None):
        raise InputError("Name the parts of an answer to a QP: `x`, `y`, `z` and `z_box`.")
    from qpsvm.backends.auto_qp import optimal_point
    from qpsvm.qp.verification import verify_qp

    return verify_qp(problem, alpha if x is None else x, y, z, z_box, tol, optimal_point)
