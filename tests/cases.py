"""The reference problems, with their exact answers."""

import json
from pathlib import Path

import numpy as np

import qpsvm
from qpsvm.kernels import kernel_named

REFERENCE = Path(__file__).parent / "reference"
CASES = {case["name"]: case for case in json.loads((REFERENCE / "cases.json").read_text())}


def build(case):
    X, kernel = np.array(case["X"], float), dict(case["kernel"])
    if kernel["name"] == "sigmoid":
        X = np.tanh(kernel["gamma"] * X @ X.T + kernel["coef0"])
        kernel = {"name": "precomputed"}
    return qpsvm.Problem(
        X, case["y"], float(case["C"]), kernel_named(**kernel), case.get("sample_weight")
    )
