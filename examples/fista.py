"""A new solver for qpsvm: accelerated projected gradient ascent on the SVM's dual.

The method is FISTA (Beck and Teboulle, 2009), with the restart of O'Donoghue and Candes (2015).
"""

import numpy as np

import qpsvm


def project(alpha, y, bounds):
    """The nearest point with 0 <= alpha <= bounds and y.alpha = 0.

    It is clip(alpha - shift y) for one shift. y.alpha falls as the shift grows, and is linear
    between the shifts at which some alpha meets a bound, so a bisection over those finds it.
    """

    def balance(shift):
        return y @ np.clip(alpha - shift * y, 0, bounds)

    shifts = np.unique(np.r_[y * alpha, y * (alpha - bounds)])
    while len(shifts) > 2:
        middle = len(shifts) // 2
        shifts = shifts[middle:] if balance(shifts[middle]) > 0 else shifts[: middle + 1]
    shift = np.interp(0, [-balance(end) for end in shifts], shifts)
    return np.clip(alpha - shift * y, 0, bounds)


class Fista:
    name = "fista"
    capabilities = qpsvm.Capabilities("FISTA on the dual", hard_margin=False, stoppable=True)

    def project(self, alpha, problem):
        return project(alpha, problem.y, problem.bounds)

    def solve(self, problem, request):
        max_iter = request.options_over(max_iter=50_000)["max_iter"]
        Q = problem.gram.matrix() * np.outer(problem.y, problem.y)
        step = 1 / np.linalg.eigvalsh(Q)[-1]
        alpha = ahead = np.zeros(problem.n_rows)
        since_restart = 0
        for iteration in range(1, int(max_iter) + 1):
            if request.expired():
                return qpsvm.Answer(alpha, iterations=iteration, stopped=qpsvm.Status.TIME_LIMIT)
            previous, alpha = alpha, self.project(ahead + step * (1 - Q @ ahead), problem)
            # The length of the projected step, in units of the margin, is 0 only at the optimum.
            if abs(alpha - ahead).max() / step <= request.tol / 10:
                return qpsvm.Answer(alpha, iterations=iteration, claims_success=True)
            is_overshooting = (ahead - alpha) @ (alpha - previous) > 0
            since_restart = 0 if is_overshooting else since_restart + 1
            ahead = alpha + since_restart / (since_restart + 3) * (alpha - previous)
            if request.callback:
                request.callback(qpsvm.Answer(alpha, iterations=iteration))
        return qpsvm.Answer(alpha, iterations=iteration, stopped=qpsvm.Status.ITERATION_LIMIT)
