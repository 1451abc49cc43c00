"""`SVC`: scikit-learn's estimator, with a certificate for every fit."""

from qpsvm.estimator.svc import SVC

__all__ = ["SVC"]
