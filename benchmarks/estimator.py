"""`qpsvm.SVC` beside scikit-learn's and oneDAL's, each at its defaults (RBF kernel, C = 1).

    python benchmarks/estimator.py [DATA.npz ...]

A file holds the arrays X and y, and X is standardised. Without files: Spambase subsets and digits.
"""

import sys
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale

import qpsvm

MODULES = ["qpsvm", "sklearn.svm"] + ["sklearnex.svm"] * bool(find_spec("sklearnex"))


def data_sets():
    for path in map(Path, sys.argv[1:]):
        with np.load(path) as arrays:
            yield path.stem, scale(arrays["X"].astype(float)), arrays["y"]
    if not sys.argv[1:]:
        for n in 20, 200, 4601:
            yield f"spambase {n}", *qpsvm.load_spambase(n=n, seed=0, scale="standard")
        yield "digits", *load_digits(return_X_y=True)


def best_time(call, *arguments):
    """The least of as many runs as fit into a second."""
    times = []
    while sum(times) < 1 and len(times) < 200:
        began = time.perf_counter()
        call(*arguments)
        times.append(time.perf_counter() - began)
    return min(times)


if __name__ == "__main__":
    print(f"{'data':15}{'module':15}{'fit ms':>10}{'5,000 rows ms':>15}{'one row ms':>12}")
    for name, X, y in data_sets():
        batch = np.resize(X, (5000, X.shape[1]))
        for module in MODULES:
            model = import_module(module).SVC().fit(*qpsvm.load_spambase(n=20, scale="log"))
            steps = (model.fit, X, y), (model.predict, batch), (model.predict, X[:1])
            fit, many, one = (1000 * best_time(*step) for step in steps)
            print(f"{name:15}{module:15}{fit:10.2f}{many:15.2f}{one:12.3f}", flush=True)
