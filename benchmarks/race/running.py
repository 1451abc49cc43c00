"""Run the cases, and write what came of them."""

import math
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import pandas as pd
from scipy import sparse

from benchmarks.harness import machine, markdown, milliseconds
from benchmarks.race import cases
from benchmarks.race.cases import Case, Instance
from benchmarks.race.gap import relative_gap
from benchmarks.race.solvers import CACHE_MB, MOST_RUNS, REPEAT_SECONDS, SOLVERS, time_solver

OUR_GAP, PEER_GAP = 1e-8, 1e-2  # An answer with a larger gap does not count.
TIME_LIMIT = 120.0  # seconds
# A peer is stopped once it has lost. The allowance is for a first run's fresh memory.
ALLOWANCE, LEAST_LIMIT = 1.25, 0.75
MOST_DENSE_CELLS = 30_000_000

METHOD = f"""\
qpsvm runs at its defaults, from the arrays to a certificate, and counts only if its relative
duality gap is at most {OUR_GAP:g}. The peers run at their default tolerances, and count if
theirs is at most {PEER_GAP:g}. Every gap is computed again with scikit-learn and NumPy. LIBSVM
(through scikit-learn) and oneDAL have a cache of {CACHE_MB:,} MB, and get sparse data both as
it is and dense. PIQP solves the linear primal.

Each solver has a new process and one tiny warm-up, so compilation is left out. Its time is the
best of 2 to {MOST_RUNS} runs on different orders of the rows. Beyond two, it runs no more after
{REPEAT_SECONDS:g} s. A slow peer therefore has fewer tries than qpsvm. A peer is stopped when
it has taken {ALLOWANCE:g} times as long as the fastest so far, and is not run at all where it is
known to be far slower: LIBSVM on w8a, and LIBSVM or oneDAL on most linear problems.

Features are standardised unless the table says otherwise, gamma is "scale", and the polynomial
is cubic with coef0 = 1. Of more than two classes, the later half is positive. qpsvm was tuned
on these data."""


class Run(NamedTuple):
    solver: str
    storage: str
    seconds: float  # the limit, if it was stopped
    gap: float  # NaN if it was stopped

    @property
    def counts(self) -> bool:
        return abs(self.gap) <= (OUR_GAP if self.solver == "qpsvm" else PEER_GAP)


class Result(NamedTuple):
    case: Case
    shape: tuple[int, int]
    ours: Run
    peers: list[Run]

    @property
    def fastest(self) -> Run | None:
        return min((run for run in self.peers if run.counts), key=lambda r: r.seconds, default=None)

    @property
    def ratio(self) -> float | None:
        """How many times sooner qpsvm is. It is 0 if qpsvm's answer does not count."""
        if self.fastest is None:
            return None
        return self.fastest.seconds / self.ours.seconds if self.ours.counts else 0.0

    def cells(self) -> list[str]:
        size = f"{self.shape[0]:,} × {self.shape[1]:,}"
        ours = [str(self.case), size, milliseconds(self.ours.seconds), f"{self.ours.gap:.0e}"]
        if (peer := self.fastest) is None:
            return [*ours, "", "", "", ""]
        theirs = [peer.solver, milliseconds(peer.seconds), f"{peer.gap:.0e}"]
        return [*ours, *theirs, f"{self.ratio:.1f}×"]


def race(
    only: str, folder: Path | None, with_peers: bool, say: Callable[[str], None]
) -> list[Result]:
    """Run the cases whose description holds `only` and whose data is there."""
    results = []
    for case in (case for case in cases.CASES if only in str(case)):
        if (source := cases.find_data(case.data, folder)) is None:
            say(f"{case}: skipped, since there is no file {case.data}.* in --data-dir")
            continue
        problem = cases.load(case, source)
        peers = list(_run_peers(case, problem)) if with_peers else []
        results.append(Result(case, problem.X.shape, _run("qpsvm", problem, TIME_LIMIT), peers))
        say("  ".join(results[-1].cells()))
    return results


def _run_peers(case: Case, problem: Instance) -> Iterator[Run]:
    limit = TIME_LIMIT
    for peer in filter(_is_installed, case.peers):
        for form in [problem] if peer == "PIQP" else _forms(problem):
            run = _run(peer, form, limit)
            if run.counts:
                limit = min(limit, max(ALLOWANCE * run.seconds, LEAST_LIMIT))
            yield run


def _is_installed(solver: str) -> bool:
    return find_spec(SOLVERS[solver].package) is not None


def _forms(problem: Instance) -> list[Instance]:
    """The problem with dense rows, where they fit, and then with sparse rows if it has them."""
    if sparse.issparse(problem.X) and math.prod(problem.X.shape) <= MOST_DENSE_CELLS:
        return [problem._replace(X=problem.X.toarray()), problem]
    return [problem]


def _run(solver: str, problem: Instance, limit: float) -> Run:
    storage = "sparse" if sparse.issparse(problem.X) else "dense"
    if (best := time_solver(solver, problem, limit)) is None:
        return Run(solver, storage, limit, math.nan)
    seconds, answer = best
    return Run(solver, storage, seconds, relative_gap(_forms(problem)[0], answer))


def headline(results: list[Result]) -> str:
    """The geometric mean and the least ratio, with a kernel and without."""
    sentences = []
    for words, is_linear in ("a nonlinear", False), ("the linear", True):
        group = [r for r in results if (r.case.kernel == "linear") == is_linear]
        ratios = {str(r.case): r.ratio for r in group if r.ratio is not None}
        if ratios:
            worst = min(ratios, key=ratios.__getitem__)
            mean = geometric_mean(ratios.values()) if ratios[worst] > 0 else 0.0
            sentences.append(
                f"With {words} kernel, qpsvm is {mean:.1f}× sooner than the fastest peer in the "
                f"geometric mean of {len(ratios)} cases, and {ratios[worst]:.1f}× at the least "
                f"({worst})."
            )
    if failed := [str(result.case) for result in results if not result.ours.counts]:
        sentences.append(f"qpsvm's answer does not count on: {', '.join(failed)}.")
    if absent := [name for name in SOLVERS if not _is_installed(name)]:
        sentences.append(f"Not installed, and so not run: {', '.join(absent)}.")
    return "\n".join(sentences)


def write(results: list[Result], folder: Path) -> None:
    """Write race.md, and race.csv with every run. A run that was stopped has no gap."""
    header = ["Problem", "Size", "qpsvm, ms", "Gap", "Fastest peer", "ms", "Its gap", "Sooner"]
    collections = " and ".join(f"[{name}]({url})" for name, url in cases.COLLECTIONS.items())
    parts = [
        "# solve against the fastest peer",
        headline(results),
        markdown([header, *(result.cells() for result in results)]),
        "[race.csv](race.csv) has every run. One without a gap was stopped after the time given.",
        "## Method",
        "    python -m benchmarks race --data-dir FOLDER",
        machine(),
        METHOD,
        "## Data",
        f"The sets are published in the collections of {collections}. Save each in the folder "
        "under the name below, with any ending, in a format that `qpsvm.read_data` reads without "
        "options. A set that is not there is skipped.",
        markdown([["Name", "Source"], *map(list, cases.SOURCES.items())]),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "race.md").write_text("\n\n".join(parts) + "\n", "utf-8")
    runs = [
        {"problem": str(r.case), **run._asdict()} for r in results for run in (r.ours, *r.peers)
    ]
    pd.DataFrame(runs).to_csv(folder / "race.csv", index=False, float_format="%.4g")
