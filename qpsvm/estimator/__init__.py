"""scikit-learn's five SVM estimators, with a certificate for every fit."""

from qpsvm.estimator.one_class import OneClassSVM
from qpsvm.estimator.svc import SVC, NuSVC
from qpsvm.estimator.svr import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
