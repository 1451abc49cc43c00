"""Sort a search's candidates into groups that can be solved together, and those into jobs."""

import copy
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.estimator import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from qpsvm.estimator.base import BaseSVM
from qpsvm.estimator.parameters import check_parameters

# A subclass may fit or predict in its own way, so only these very classes are solved in batches.
_ESTIMATORS = SVC, NuSVC, SVR, NuSVR, OneClassSVM
# They leave K as it is. Candidates are sorted by them in this order, so that C rises fastest.
_PATH_PARAMETERS = "epsilon", "nu", "C"


@dataclass(frozen=True, eq=False)
class Group:
    """Candidates that differ only in C, nu and epsilon, in the order in which to solve them."""

    candidates: list[int]
    svm: BaseSVM  # with the parameters that they share
    settings: dict[str, Floats] | None  # of C, nu and epsilon; None if each needs its own fit

    @property
    def kernel_order(self) -> tuple[str, float]:
        """Within a kind of kernel the largest gamma is first, as its products serve the others."""
        if not self.settings:
            return "", 0.0
        gamma = self.svm.gamma
        return str(self.svm.kernel), 0.0 if isinstance(gamma, str) else -gamma


@dataclass(frozen=True, eq=False)
class Job:
    """Groups whose SVMs see the same features on these splits."""

    preprocessing: dict[str, Any]  # the parameters of the steps before the SVM
    groups: list[Group]
    splits: list[int]

    def count_kernels(self, name: object) -> int:
        """Count the kernel matrices of one kind. With gamma="scale", each split has its own."""
        alike = (g.svm for g in self.groups if g.settings and g.svm.kernel == name)
        return sum(len(self.splits) if svm.gamma == "scale" else 1 for svm in alike)


@dataclass(frozen=True, eq=False)
class Plan:
    candidates: list[dict[str, Any]]
    svm: BaseSVM
    step: str | None  # its name in the pipeline, if there is one
    by_preprocessing: list[tuple[dict[str, Any], list[Group]]]

    @classmethod
    def of(
        cls, estimator: Any, candidates: list[dict[str, Any]], fit_params: set[str]
    ) -> Self | None:
        """Return the plan, or None if no part of this search can be solved in batches."""
        step, svm = estimator.steps[-1] if type(estimator) is Pipeline else (None, estimator)
        prefix = _prefix(step)
        if type(svm) not in _ESTIMATORS or fit_params - {f"{prefix}sample_weight"}:
            return None
        names = {name for candidate in candidates for name in candidate}
        own = {name for name in names if name.startswith(prefix)}
        unknown = {name.removeprefix(prefix) for name in own} - set(vars(svm))
        if unknown or names & {step, "steps"}:
            return None

        shared = own - {prefix + name for name in _PATH_PARAMETERS}
        by_preprocessing = []
        for alike in _alike(candidates, range(len(candidates)), names - own):
            first = candidates[alike[0]]
            groups = [
                _group(svm, prefix, candidates, members)
                for members in _alike(candidates, alike, shared)
            ]
            by_preprocessing.append(({n: v for n, v in first.items() if n not in own}, groups))
        if not any(group.settings for _, groups in by_preprocessing for group in groups):
            return None
        return cls(candidates, svm, step, by_preprocessing)

    @property
    def weight_name(self) -> str:
        """The argument of `fit` that holds the SVM's sample weights."""
        return f"{_prefix(self.step)}sample_weight"

    def jobs(self, n_splits: int, workers: int) -> list[Job]:
        """Cut the search no finer than the workers need, since only a job's own fits share work."""
        splits = list(range(n_splits))
        if self.step is not None:  # Each split has its own features.
            parts = [(*alike, [split]) for alike in self.by_preprocessing for split in splits]
        else:
            parts = [(*alike, splits) for alike in self.by_preprocessing]
        jobs = [Job(*part) for part in parts]
        if len(jobs) < workers:
            jobs = [Job(j.preprocessing, [group], j.splits) for j in jobs for group in j.groups]
        if len(jobs) < workers:
            jobs = [Job(j.preprocessing, j.groups, [split]) for j in jobs for split in j.splits]
        return jobs


def _prefix(step: str | None) -> str:
    return "" if step is None else f"{step}__"


def _alike(
    candidates: list[dict[str, Any]], among: Iterable[int], names: set[str]
) -> list[list[int]]:
    """Sort candidates into lists that agree on the parameters with these names."""
    lists: dict[Hashable, list[int]] = {}
    for index in among:
        key = tuple((n, _identity(v)) for n, v in candidates[index].items() if n in names)
        lists.setdefault(key, []).append(index)
    return list(lists.values())


def _identity(value: Any) -> object:
    """A grid reuses its objects, but makes a new scalar each time that it reads an array."""
    return (type(value), value) if np.isscalar(value) else id(value)


def _group(
    svm: BaseSVM, prefix: str, candidates: list[dict[str, Any]], members: list[int]
) -> Group:
    svm = copy.copy(svm)
    settings = [
        {name: candidates[index].get(prefix + name, value) for name, value in svm._setting.items()}
        for index in members
    ]
    for name, value in candidates[members[0]].items():
        if name.startswith(prefix):
            setattr(svm, name.removeprefix(prefix), value)
    try:
        for parameters in vars(svm), *settings:
            check_parameters(parameters)
    except InputError:  # Separate fits tell the bad candidates from the good.
        return Group(members, svm, None)
    # Where a limit stops a fit, the answer depends on the start.
    if callable(svm.kernel) or svm.max_iter != -1 or svm.time_limit is not None:
        return Group(members, svm, None)
    arrays = {name: np.array([s[name] for s in settings], float) for name in svm._setting}
    order = np.lexsort([arrays[name] for name in reversed(_PATH_PARAMETERS) if name in arrays])
    return Group([members[i] for i in order], svm, {n: a[order] for n, a in arrays.items()})
