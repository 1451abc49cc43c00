"""The convex quadratic programme, with the names and signs of the qpsolvers package."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.qp import checks
from qpsvm.qp.convexity import check_convex


@dataclass(frozen=True)
class Names:
    """What a file calls the variables and the rows. An empty tuple means that it has no names."""

    variables: tuple[str, ...] = ()
    equalities: tuple[str, ...] = ()
    inequalities: tuple[str, ...] = ()

    def variable(self, j: int | np.integer) -> str:
        return self.variables[j] if self.variables else f"x[{j}]"

    def equality(self, i: int) -> str:
        return self.equalities[i] if self.equalities else f"A[{i}]"

    def inequality(self, i: int) -> str:
        return self.inequalities[i] if self.inequalities else f"G[{i}]"


class QP:
    """Minimise x.Px/2 + q.x + constant, subject to Gx <= h, Ax = b and lb <= x <= ub.

    Parameters
    ----------
    P : array or sparse matrix of shape (n, n), or None
        The whole symmetric positive semidefinite matrix. None makes a linear programme.
    q : array of shape (n,)
    G, h : matrix of shape (m, n) and array of shape (m,), optional
    A, b : matrix of shape (p, n) and array of shape (p,), optional
    lb, ub : array of shape (n,) or a number, optional
        A bound that is infinite, or at least 1e20 in size, is no bound. The same holds for `h`.
    constant : float
    names : Names, optional
        Names for the variables and rows, which messages and certificates then use.
    maximise : bool
        The arrays state the negative of an objective that is to be maximised, so a solution
        reports the negative of the minimum. The readers of files set this.

    Attributes
    ----------
    P, G, A : matrices
        Copies in float64. If one of them was sparse, all three are CSC matrices. A missing `G`
        or `A` has no rows.
    q, h, b, lb, ub : arrays
        Only `lb` and `ub` hold infinities. A row of `G` without a bound is kept as 0 <= 1.

    Raises
    ------
    InputError
        If shapes do not match, a value is NaN, bounds cross, or P is not symmetric or not convex.

    Examples
    --------
    >>> qp = QP([[2, 0], [0, 2]], [-2, -5], A=[[1, 1]], b=[1], lb=0)
    >>> qp
    QP(2 variables, 1 equalities, 0 inequalities, dense)
    >>> qp.objective([0, 1])
    -4.0
    """

    kind = "qp"

    def __init__(
        self,
        P: Any,
        q: Any,
        G: Any = None,
        h: Any = None,
        A: Any = None,
        b: Any = None,
        lb: Any = None,
        ub: Any = None,
        constant: float = 0.0,
        *,
        names: Names | None = None,
        maximise: bool = False,
    ) -> None:
        self.names, self.maximise = names or Names(), maximise
        q = checks.linear_term(q)
        P = checks.quadratic_term(P, len(q))
        G, h = checks.inequalities(G, h, len(q))
        A, b = checks.equalities(A, b, len(q))
        lb, ub = checks.bounds(lb, ub, len(q), self.names.variable)
        self._store(P, q, G, h, A, b, lb, ub, checks.constant_term(constant))
        check_convex(self.P, self.names.variable)

    @classmethod
    def unchecked(
        cls,
        P: Matrix | None,
        q: Floats,
        G: Matrix | None = None,
        h: Floats | None = None,
        A: Matrix | None = None,
        b: Floats | None = None,
        lb: Floats | None = None,
        ub: Floats | None = None,
        constant: float = 0.0,
    ) -> Self:
        """Build a QP from float64 arrays that are known to be valid, without copying them."""
        qp = cls.__new__(cls)
        qp.names, qp.maximise = Names(), False
        qp._store(P, q, G, h, A, b, lb, ub, constant)
        return qp

    def _store(
        self,
        P: Matrix | None,
        q: Floats,
        G: Matrix | None,
        h: Floats | None,
        A: Matrix | None,
        b: Floats | None,
        lb: Floats | None,
        ub: Floats | None,
        constant: float,
    ) -> None:
        n = len(q)
        # A missing P is sparse, so that a linear programme never needs n * n zeros.
        self.sparse = P is None or any(sp.issparse(matrix) for matrix in (P, G, A))
        self.P: Matrix = self._in_own_format(P, (n, n))
        self.G: Matrix = self._in_own_format(G, (0, n))
        self.A: Matrix = self._in_own_format(A, (0, n))
        self.q, self.constant = q, constant
        self.h: Floats = np.zeros(0) if h is None else h
        self.b: Floats = np.zeros(0) if b is None else b
        self.lb: Floats = np.full(n, -np.inf) if lb is None else lb
        self.ub: Floats = np.full(n, np.inf) if ub is None else ub

    def _in_own_format(self, matrix: Matrix | None, empty_shape: tuple[int, int]) -> Matrix:
        if not self.sparse:
            return np.zeros(empty_shape) if matrix is None else matrix
        # The solvers' bindings take csc_matrix, and several of them refuse csc_array.
        if isinstance(matrix, sp.csc_matrix):
            return matrix
        return sp.csc_matrix(empty_shape if matrix is None else matrix)

    @property
    def n_variables(self) -> int:
        return len(self.q)

    @property
    def n_equalities(self) -> int:
        return len(self.b)

    @property
    def n_inequalities(self) -> int:
        return len(self.h)

    @property
    def n_entries(self) -> int:
        """How many numbers P, G and A store."""
        return self.P.size + self.G.size + self.A.size

    @property
    def is_lp(self) -> bool:
        """Whether P is zero, so that this is a linear programme."""
        return not (self.P.data if self.sparse else self.P).any()

    def name_of(self, index: int, skip: int = 0) -> str:
        """Name an entry of the list of A's rows, G's rows and the variables, less `skip`."""
        index += skip
        if index < self.n_equalities:
            return self.names.equality(index)
        index -= self.n_equalities
        if index < self.n_inequalities:
            return self.names.inequality(index)
        return self.names.variable(index - self.n_inequalities)

    def objective(self, x: Any) -> float:
        """Return the objective at `x` as the user stated it: for `maximise`, with its own sign."""
        x = np.asarray(x, dtype=float)
        value = float(x @ (self.P @ x) / 2 + self.q @ x + self.constant)
        return -value if self.maximise else value

    def __repr__(self) -> str:
        return (
            f"QP({self.n_variables} variables, {self.n_equalities} equalities, "
            f"{self.n_inequalities} inequalities, {'sparse' if self.sparse else 'dense'})"
        )
