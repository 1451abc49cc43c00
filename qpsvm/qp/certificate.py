"""The certificate of a QP: what the verifier found out about an answer, and how it reads."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.certificate import Certificate, Condition
from qpsvm.qp.point import FullPoint
from qpsvm.qp.rays import Ray


@dataclass(frozen=True, eq=False)
class QPCondition(Condition):
    """A condition whose rows have names: those of the file, or else A[i], G[i] and x[j]."""

    name_of: Callable[[int], str] = field(default=str, repr=False)

    @property
    def row_names(self) -> tuple[str, ...]:
        """The names of `rows`: the constraints or variables that add most to the residual."""
        return tuple(map(self.name_of, self.rows))

    def __str__(self) -> str:
        line = str(Condition(self.name, self.formula, self.residual, self.limit))
        if self.ok or not self.rows:
            return line
        return f"{line}; worst: {', '.join(self.row_names)}"


@dataclass(frozen=True, eq=False, repr=False)
class QPCertificate(Certificate):
    """The KKT residuals of an answer to a QP.

    Unlike an SVM's, `primal` and `dual` do not bracket the optimum, because neither side is
    exactly feasible. `gap` adds up what each residual changes in the objective, to first order.

    Attributes
    ----------
    x, y, z, z_box : arrays
        The answer that was checked, with any multipliers that the verifier found.
    ray : Ray or None
        The proof that the QP is infeasible or unbounded, if there is one.
    hints : tuple of str
        The slips that would explain a failure, from `verify`.
    """

    x: Floats
    y: Floats
    z: Floats
    z_box: Floats
    ray: Ray | None = None
    hints: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.ray is None and not self.failures

    @property
    def feasible(self) -> bool:
        """Whether x satisfies the constraints, to within `tol`."""
        return all(self.conditions[name].ok for name in ("equalities", "inequalities", "bounds"))

    @property
    def objective(self) -> float:
        return self.primal

    @property
    def point(self) -> FullPoint:
        return FullPoint(self.x, self.y, self.z, self.z_box)

    @property
    def excess(self) -> float:
        """The largest ratio of a residual to its limit. Of two answers, the lower is the better."""
        ratios = [condition.residual / condition.limit for condition in self.conditions.values()]
        return float(np.nan_to_num(np.max(ratios), nan=np.inf, posinf=np.inf))

    def __str__(self) -> str:
        if self.ray:
            return str(self.ray)
        return "\n".join([super().__str__(), *(f"Hint: {hint}" for hint in self.hints)])
