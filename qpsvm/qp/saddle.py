"""Solve the KKT system of a QP that has only equalities, even where that system is singular."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, gmres

from qpsvm.base.arrays import Floats, Matrix

# Added to the diagonal of the equilibrated matrix. A factorisation without pivoting loses about
# eps / regularisation, and refinement removes the regularisation the faster the smaller it is.
_REGULARISATION = 2e-8
_EQUILIBRATION_PASSES = 4  # Each takes the square root of the imbalance that is left.
_REFINEMENT_STEPS = 8
_ACCURATE = 1e-13  # a residual below this share of the first one needs no more steps
_KRYLOV_STEPS = 40  # about one for each eigenvalue that lies below the regularisation


def stack_rows(*blocks: Matrix) -> Matrix:
    return sp.vstack(blocks, format="csr") if sp.issparse(blocks[0]) else np.vstack(blocks)


def identity_like(matrix: Matrix, size: int) -> Matrix:
    return sp.identity(size, format="csr") if sp.issparse(matrix) else np.identity(size)


class SaddleSystem:
    """The system H u + C'v = f, C u = g, for a positive semidefinite H.

    The matrix is equilibrated, made quasi-definite by a small regularisation, and factored once.
    Iterative refinement then solves the system without the regularisation, as in the polish of
    OSQP (Stellato et al., 2020). Where the solution is not unique, this gives a short one.
    """

    # Callers solve this many times, each time for a residual that they compute anew from the QP.
    PASSES = 2

    def __init__(self, H: Matrix, C: Matrix) -> None:
        self.n, m = H.shape[0], C.shape[0]
        shift = np.repeat([_REGULARISATION, -_REGULARISATION], [self.n, m])
        factor = _factor_sparse if sp.issparse(H) else _factor_dense
        self.matrix, self.scale, self.solve_regularised = factor(H, C, shift)

    def solve(self, f: Floats, g: Floats) -> tuple[Floats, Floats]:
        side = self.scale * np.concatenate([f, g])
        solution, residual = np.zeros(len(side)), side
        enough = _ACCURATE * np.linalg.norm(side)
        for _ in range(_REFINEMENT_STEPS):
            before = np.linalg.norm(residual)
            solution = solution + self.solve_regularised(residual)
            residual = side - self.matrix @ solution
            if not enough < np.linalg.norm(residual) < before / 2:
                break
        if np.linalg.norm(residual) > enough:
            solution = solution + self._krylov_step(residual, float(enough))
        solution *= self.scale
        return solution[: self.n], solution[self.n :]

    def _krylov_step(self, residual: Floats, enough: float) -> Floats:
        """Refinement stalls on eigenvalues below the regularisation, and GMRES does not."""
        product = LinearOperator(
            self.matrix.shape, lambda v: self.matrix @ self.solve_regularised(v), dtype=float
        )
        found, _ = gmres(
            product, residual, rtol=1e-6, atol=enough, restart=_KRYLOV_STEPS, maxiter=1
        )
        step = self.solve_regularised(found)
        # On an inconsistent system GMRES gains little, and does so with a huge step.
        gained = np.linalg.norm(residual - self.matrix @ step) < np.linalg.norm(residual) / 10
        return step if gained else np.zeros(len(step))


Factored = tuple[Matrix, Floats, Callable[[Floats], Floats]]


def _equilibration(matrix: Matrix) -> Floats:
    """Return the scale that brings each row's sum of absolute values near 1 (Ruiz, 2001)."""
    sizes, scale = abs(matrix), np.ones(matrix.shape[0])
    for _ in range(_EQUILIBRATION_PASSES):
        sums = scale * (sizes @ scale)
        scale /= np.sqrt(np.where(sums > 0, sums, 1.0))
    return scale


def _factor_dense(H: Floats, C: Floats, shift: Floats) -> Factored:
    matrix = np.block([[H, C.T], [C, np.zeros((len(C), len(C)))]])
    scale = _equilibration(matrix)
    matrix *= np.outer(scale, scale)
    factors = scipy.linalg.lu_factor(matrix + np.diag(shift), overwrite_a=True, check_finite=False)
    return matrix, scale, lambda side: scipy.linalg.lu_solve(factors, side, check_finite=False)


def _factor_sparse(H: Matrix, C: Matrix, shift: Floats) -> Factored:
    import qdldl

    matrix = sp.bmat([[H, C.T], [C, None]], format="coo")
    scale = _equilibration(matrix)
    matrix.data = matrix.data * scale[matrix.row] * scale[matrix.col]
    try:
        solver = qdldl.Solver(sp.triu(matrix, format="csc") + sp.diags(shift), upper=True)
    except (RuntimeError, ValueError) as error:
        raise np.linalg.LinAlgError(str(error)) from error
    return matrix.tocsr(), scale, solver.solve
