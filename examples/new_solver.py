"""A new solver, from its first draft to a figure for a paper. The solver is in fista.py.

It writes the folder fista-results, and fista-figure.pdf.
"""

import warnings
from pathlib import Path

import numpy as np
from fista import Fista
from matplotlib import pyplot

import qpsvm


class FirstDraft(Fista):
    """It keeps alpha within its bounds, but forgets the constraint y.alpha = 0."""

    name = "first-draft"

    def project(self, alpha, problem):
        return np.clip(alpha, 0, problem.bounds)


def main():
    X, y = qpsvm.load_spambase(n=100, scale="standard")
    problem = qpsvm.Problem(X, y, C=1, kernel=qpsvm.RBF())

    # 1. The draft converges and claims success. The certificate names the condition that it breaks.
    with warnings.catch_warnings(action="ignore", category=qpsvm.NotOptimalWarning):
        draft = qpsvm.solve(problem, FirstDraft(), polish=False)
    print(f"1. {draft.certificate}")

    # 2. With the right projection, the solver passes the conformance test, and its own answer
    # agrees with those of other solvers.
    qpsvm.check_backend(Fista())
    print(f"2. {qpsvm.compare(problem, [Fista(), 'smo', 'libsvm'])}")

    # 3. An experiment runs each solve in a process of its own, under a time limit. The same
    # dictionary, written as TOML, is a file for `qpsvm run`.
    solver_file = Path(__file__).resolve().with_name("fista.py")
    experiment = {
        "data": "spambase",
        "backends": [{"name": f"{solver_file}:Fista", "label": "fista"}, "libsvm", "smo"],
        "grid": {"n": [50, 100, 200], "scale": "standard", "kernel": "rbf", "tol": 1e-6},
        "time_limit": 20,
        "traces": 0,
    }
    results = qpsvm.run_experiment(experiment, out="fista-results")
    print("3.", results.summary[["backend", "solved", "false_claims", "seconds"]], sep="\n")

    # 4. The results are data frames, so a figure in your paper's style takes a few lines.
    figure, axes = pyplot.subplots(figsize=(4.5, 3.2), layout="constrained")
    for backend, runs in results.runs.groupby("backend"):
        axes.loglog(runs["n"], runs["seconds"], marker="o", label=backend)
    axes.set(xlabel="rows", ylabel="seconds to a gap of 1e-6")
    axes.legend()
    figure.savefig("fista-figure.pdf")


if __name__ == "__main__":
    main()
