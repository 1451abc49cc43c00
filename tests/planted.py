"""Random QPs whose outcome is known, because the optimum or the ray is chosen first."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

from qpsvm import QP
from qpsvm.qp.point import FullPoint


class Planted(NamedTuple):
    qp: QP
    optimum: FullPoint
    objective: float
    unit: float  # the size of the objective's terms

    def error(self, objective):
        return abs(objective - self.objective) / max(abs(self.objective), self.unit)


def planted(seed, n=8, degenerate=False, decades=0, sparse=False, outcome="optimal"):
    """Each row, each variable and the objective get a unit up to `decades` powers of ten from 1."""
    random = np.random.default_rng(seed)
    rank = random.choice([0, n // 2, n])
    F, A, G = (random.normal(size=(rows, n)) for rows in (rank, n // 3, n))
    tight = random.random(n) < 0.4
    if degenerate:  # A repeated equality, and an equality that is written as two inequalities.
        A, G = np.vstack([A, 2 * A[:1]]), np.vstack([G, -G[:1]])
        tight = np.array([True, *tight[1:], True])
    x, y = random.normal(size=n), random.normal(size=len(A))
    side = random.choice(["lower", "upper", "fixed", "inside", "free"], n)
    lb = np.select([np.isin(side, ["lower", "fixed"]), side == "inside"], [x, x - 1], -np.inf)
    ub = np.select([np.isin(side, ["upper", "fixed"]), side == "inside"], [x, x + 1], np.inf)
    z = tight * random.random(len(G))
    z_box = np.select([side == "lower", side == "upper"], [-1, 1]) * random.random(n)
    if degenerate:  # Some constraints are tight without a multiplier.
        z[1::2], z_box[1::2] = 0, 0

    direction = np.append(1, random.normal(size=n - 1))
    if outcome == "unbounded":
        for matrix in F, A, G:
            matrix[:, 0] -= matrix @ direction
        lb[direction < 0], ub[direction > 0] = -np.inf, np.inf
    P, b, h = F.T @ F, A @ x, G @ x + ~tight * random.random(len(G))
    q = -(P @ x + A.T @ y + G.T @ z + z_box)
    if outcome == "unbounded":
        q[0] -= q @ direction + 0.1
    if outcome == "infeasible":  # The optimum's own multipliers show that this row cannot hold.
        row = P @ x + q
        G, h, z = np.vstack([G, row]), np.append(h, row @ x - 0.01), np.append(z, 0)

    columns, of_A, of_G, (cost,) = (
        10 ** random.uniform(-decades, decades, size) for size in (n, len(A), len(G), 1)
    )
    matrices = (
        cost * P * np.outer(columns, columns),
        G * np.outer(of_G, columns),
        A * np.outer(of_A, columns),
    )
    objective = cost * (x @ P @ x / 2 + q @ x)
    P, G, A = map(sp.csc_array, matrices) if sparse else matrices
    qp = QP(P, cost * columns * q, G, of_G * h, A, of_A * b, lb / columns, ub / columns)
    optimum = FullPoint(x / columns, cost * y / of_A, cost * z / of_G, cost * columns * z_box)
    return Planted(qp, optimum, objective, cost)


def planted_qps(outcome="optimal", decades=(0, 2, 4)):
    return st.builds(
        planted,
        seed=st.integers(0, 10**6),
        n=st.sampled_from([2, 5, 12, 30]),
        degenerate=st.booleans(),
        decades=st.sampled_from(decades),
        sparse=st.booleans(),
        outcome=st.just(outcome),
    )
