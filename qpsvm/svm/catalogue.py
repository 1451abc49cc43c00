"""The SVM models by name.

A new model is a subclass of `SVMProblem`, and an entry here. Two modules that must load without
the solvers repeat the names, `backends.protocol` and `data.settings`, and a test keeps them equal.
An estimator, and LIBSVM's files, are separate additions.
"""

from qpsvm.svm.classification import NuProblem, Problem
from qpsvm.svm.one_class import OneClassProblem
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.regression import NuRegressionProblem, RegressionProblem

PROBLEM_TYPES: dict[str, type[SVMProblem]] = {
    model.kind: model
    for model in (Problem, NuProblem, RegressionProblem, NuRegressionProblem, OneClassProblem)
}
