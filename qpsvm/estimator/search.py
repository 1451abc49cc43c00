"""`GridSearchCV`: scikit-learn's search, with the fits of our estimators solved as batches."""

import time
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config, model_selection
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid, check_cv
from sklearn.model_selection._validation import (
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed

from qpsvm.base.errors import InputError
from qpsvm.estimator.docstrings import public_estimator
from qpsvm.estimator.progress import ProgressLines
from qpsvm.estimator.search_plan import Job, Plan
from qpsvm.estimator.search_scoring import Record, Scoring
from qpsvm.estimator.search_solving import run_job


@public_estimator
class GridSearchCV(model_selection.GridSearchCV):
    """scikit-learn's `GridSearchCV`, with kernel work and warm starts shared between the fits.

    The scores are those of separate certified fits. A search over anything but qpsvm's estimators,
    alone or at the end of a `Pipeline`, is handed to scikit-learn.

    Parameters
    ----------
    estimator : estimator or Pipeline
    param_grid : dict or list of dicts
        The values to try for each parameter.
    cv : int, splitter or iterable of splits, default 5
    scoring : str, callable, list or dict, optional
        By default, the estimator's `score`.
    refit : bool, str or callable, default True
        Whether to fit the best candidate on all rows. With several scores, name the deciding one.
    n_jobs : int, optional
        How many parts of the search joblib runs at once. Without it the search already uses every
        thread; it is for clusters, under `joblib.parallel_config`.
    verbose : int, default 0
        Above 0, the progress is printed.
    pre_dispatch, error_score, return_train_score
        As in scikit-learn.

    Attributes
    ----------
    cv_results_, best_estimator_, best_params_, best_score_, best_index_
        As in scikit-learn, like its other attributes. The fits of one batch share its time equally.

    Examples
    --------
    >>> import qpsvm
    >>> X, y = qpsvm.load_spambase(n=300, scale="standard")
    >>> search = qpsvm.GridSearchCV(qpsvm.SVC(), dict(C=[0.01, 1], gamma=[0.01, 1])).fit(X, y)
    >>> search.best_params_["C"], search.best_params_["gamma"]
    (1, 0.01)
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        cv: Any = 5,
        scoring: Any = None,
        refit: Any = True,
        *,
        n_jobs: int | None = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            cv=cv,
            scoring=scoring,
            refit=refit,
            n_jobs=n_jobs,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and refit the best.

        `params` may hold `groups` for the splitter, and the arguments of the estimator's `fit`.
        """
        self._validate_params()
        candidates = list(ParameterGrid(self.param_grid))
        estimator = clone(self.estimator)
        plan = Plan.of(estimator, candidates, set(params) - {"groups"})
        # Metadata routing and callbacks reach into each single fit.
        watched = get_config()["enable_metadata_routing"] or hasattr(self, "_skl_callbacks")
        if plan is None or watched:
            return super().fit(X, y, **params)

        scorer, refit_metric = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(params)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, **routed.splitter.split))
        if not splits:
            raise InputError("No fits were performed, because `cv` gave no splits.")
        scoring = Scoring(
            estimator=estimator,
            X=X,
            y=y,
            splits=splits,
            fit_params=dict(routed.estimator.fit),
            score_params=dict(routed.scorer.score),
            names=self.scoring,
            scorer=scorer,
            error_score=self.error_score,
            with_train_scores=self.return_train_score,
        )

        records = self._run(plan, scoring)
        _warn_or_raise_about_fit_failures(records, self.error_score)
        if callable(self.scoring):
            _insert_error_scores(records, self.error_score)
        self.n_splits_ = len(splits)
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        self.cv_results_ = self._format_results(candidates, len(splits), records)
        self.multimetric_ = isinstance(records[0]["test_scores"], dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(records[0]["test_scores"])
            refit_metric = self.refit
        if self.refit or not self.multimetric_:
            self._choose_best(refit_metric)
        if self.refit:
            self._refit_best(X, y, scoring.fit_params)
        return self

    def _run(self, plan: Plan, scoring: Scoring) -> list[Record]:
        """Return the record of each candidate on each split, in scikit-learn's order."""
        n_splits = len(scoring.splits)
        total = len(plan.candidates) * n_splits
        records: dict[tuple[int, int], Record] = {}
        lines = ProgressLines("GridSearchCV", "fits")

        def report(done_in_job: int) -> None:
            if self.verbose:
                lines(len(records) + done_in_job, total)

        workers = effective_n_jobs(self.n_jobs)
        jobs = plan.jobs(n_splits, workers)
        results: Iterator[dict[tuple[int, int], Record]]
        if workers == 1:
            results = (run_job(job, plan, scoring, report) for job in jobs)
        else:
            results = self._in_parallel(jobs, plan, scoring)
        for of_job in results:
            records |= of_job
            report(0)
        return [records[key] for key in sorted(records)]

    def _in_parallel(self, jobs: list[Job], plan: Plan, scoring: Scoring) -> Iterator[Any]:
        # The solvers release the GIL, so threads spare the start of processes and the copies of X.
        parallel = Parallel(
            self.n_jobs, prefer="threads", pre_dispatch=self.pre_dispatch, return_as="generator"
        )
        return parallel(delayed(run_job)(job, plan, scoring) for job in jobs)

    def _choose_best(self, metric: str) -> None:
        self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if not callable(self.refit):
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]

    def _refit_best(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        began = time.perf_counter()
        self.best_estimator_ = best.fit(X, y, **fit_params)
        self.refit_time_ = time.perf_counter() - began
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_
