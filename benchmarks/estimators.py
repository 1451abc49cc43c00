"""The five estimators and the grid search, beside scikit-learn's and oneDAL's."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from joblib import parallel_config
from sklearn import model_selection, svm
from sklearn.calibration import CalibratedClassifierCV

import qpsvm
from benchmarks.harness import BATCH, Race, Timed, at_each_size, batch, generated, targets, timed

PEERS = {"LIBSVM": "sklearn.svm"} | ({"oneDAL": "sklearnex.svm"} if find_spec("sklearnex") else {})
GRID = {"C": [0.3, 3, 30], "gamma": [0.01, 0.04]}
FOLDS = 3


class Task(NamedTuple):
    estimator: str
    detail: str = ""
    parameters: tuple[tuple[str, Any], ...] = ()
    classes: int = 2

    def title(self, method: str) -> str:
        return ", ".join(filter(None, [f"`{self.estimator}.{method}`", self.detail]))

    def data(self, n: int) -> tuple[Any, Any]:
        X, y = generated(n, self.classes)
        return X, targets(X) if self.estimator.endswith("SVR") else y


SVC, SVR = Task("SVC"), Task("SVR")
TEN_CLASSES = Task("SVC", "ten classes", classes=10)
PROBABILITIES = Task("SVC", "with probabilities", (("probability", True),))
LINEAR = Task("SVC", "linear", (("kernel", "linear"),))


@cache
def fitted(module: str, task: Task, n: int) -> Timed:
    make = getattr(import_module(module), task.estimator)
    if task is PROBABILITIES and module != "qpsvm":  # scikit-learn is retiring `probability`.
        estimator = CalibratedClassifierCV(make(), ensemble=False)
    else:
        estimator = make(**dict(task.parameters))
    return timed(estimator.fit, *task.data(n))


def _peers(task: Task) -> dict[str, str]:
    """oneDAL has no one-class SVM."""
    if task.estimator == "OneClassSVM":
        return {"LIBSVM": PEERS["LIBSVM"]}
    return PEERS


def against_fastest(title: str, ours: float, peers: dict[str, float]) -> Race:
    return Race(title, ours, " or ".join(peers), min(peers.values()))


def peer_fits(task: Task, n: int) -> dict[str, float]:
    return {peer: fitted(module, task, n).seconds for peer, module in _peers(task).items()}


@at_each_size
def fit(n: int) -> Iterator[Race]:
    """At the defaults, with the RBF kernel, beside the faster peer. Only ours is certified."""
    others = map(Task, ["NuSVC", "NuSVR", "OneClassSVM"])
    for task in SVC, LINEAR, TEN_CLASSES, PROBABILITIES, SVR, *others:
        ours = fitted("qpsvm", task, n).seconds
        yield against_fastest(task.title("fit"), ours, peer_fits(task, n))


@at_each_size
def predict(n: int) -> Iterator[Race]:
    """With a model that was trained on so many rows, beside the faster peer."""
    calls = [(task, "predict") for task in (SVC, LINEAR, TEN_CLASSES, SVR)]
    for task, method in [*calls, (PROBABILITIES, "predict_proba")]:
        for size, rows in (f"{BATCH:,} rows", batch()), ("one row", batch()[:1]):
            seconds = {
                name: timed(getattr(fitted(module, task, n).result, method), rows).seconds
                for name, module in ({"qpsvm": "qpsvm"} | _peers(task)).items()
            }
            yield against_fastest(f"{task.title(method)}, {size}", seconds.pop("qpsvm"), seconds)


@at_each_size
def search(n: int) -> Iterator[Race]:
    """Three values of C and two of gamma in three folds, on a third of the rows.

    The other is scikit-learn's search over LIBSVM, with as many threads as qpsvm has.
    """
    threads = qpsvm.settings().threads
    for task in SVC, TEN_CLASSES, SVR:
        data = task.data(max(n // 3, FOLDS * task.classes))
        ours = qpsvm.GridSearchCV(getattr(qpsvm, task.estimator)(), GRID, cv=FOLDS)
        estimator = getattr(svm, task.estimator)()
        theirs = model_selection.GridSearchCV(estimator, GRID, cv=FOLDS, n_jobs=threads)
        our_seconds = timed(ours.fit, *data).seconds
        with parallel_config("threading"):  # LIBSVM releases the GIL, and threads start at once.
            their_seconds = timed(theirs.fit, *data).seconds
        title = ", ".join(filter(None, [f"`GridSearchCV` of `{task.estimator}`", task.detail]))
        yield Race(title, our_seconds, "scikit-learn", their_seconds)
