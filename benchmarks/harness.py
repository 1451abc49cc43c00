"""The generated data, the clock and the tables that all sections share."""

import math
import platform
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, wraps
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import qpsvm
from qpsvm.base.arrays import Floats, Indices

FEATURES, BATCH = 20, 5000
_REPEAT_SECONDS = 0.1  # A quick call is repeated for this long.
_SLOW_SECONDS = 0.5  # A call that takes longer is made only once.
_PACKAGES = "qpsvm", "numpy", "scipy", "numba", "scikit-learn", "scikit-learn-intelex", "piqp"

Table = list[list[str]]  # the first row is the header
Section = Callable[[Sequence[int]], Table]


@cache
def generated(n: int, classes: int = 2, seed: int = 0) -> tuple[Floats, Indices]:
    """Each class is three Gaussian clouds, and the classes overlap. `seed` draws other rows."""
    centres = 0.75 * np.random.default_rng(12345).normal(size=(3 * classes, FEATURES))
    rng = np.random.default_rng(seed)
    cloud = rng.permutation(n) % len(centres)
    return centres[cloud] + rng.normal(size=(n, FEATURES)), cloud % classes


def targets(X: Floats) -> Floats:
    """A smooth function of the rows, with noise."""
    return np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 4 + np.random.default_rng(0).normal(0, 0.1, len(X))


def batch() -> Floats:
    """Rows to predict."""
    return generated(BATCH, seed=1)[0]


class Timed(NamedTuple):
    seconds: float
    result: Any


def timed(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Timed:
    """The quickest of as many calls as fit into a moment. Only a slow call is made just once."""
    best, total, calls = Timed(math.inf, None), 0.0, 0
    while total < (_REPEAT_SECONDS if calls > 1 else _SLOW_SECONDS):
        began = time.perf_counter()
        result = call(*arguments, **keywords)
        seconds = time.perf_counter() - began
        best = Timed(seconds, result) if seconds < best.seconds else best
        total, calls = total + seconds, calls + 1
    return best


def compile_everything() -> None:
    """Fill Numba's cache, so that no time includes compilation, here or in a new process."""
    X, y = generated(1000, classes=3)
    for kernel in "linear", "rbf":
        qpsvm.SVC(kernel=kernel, probability=True).fit(X, y).predict_proba(X)
    qpsvm.solve(qpsvm.Problem(X, y == 0))


def certified(solution: Any) -> Any:
    if solution.status != "optimal":
        raise RuntimeError(f"No time counts without an optimum:\n{solution}")
    return solution


def machine() -> str:
    """The hardware and the versions, in one sentence each."""
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    model = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    vectors = "with" if get_host_cpu_features().get("avx512f") else "without"
    versions = [f"Python {platform.python_version()}"]
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    return (
        f"Hardware: {qpsvm.settings().threads} threads of {model} ({get_host_cpu_name()}, "
        f"{vectors} AVX-512), on {platform.system()}.\nVersions: {', '.join(versions)}."
    )


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.0995 else f"{1000 * seconds:#.2g}".rstrip(".")


class Race(NamedTuple):
    task: str
    ours: float
    rival: str = ""
    theirs: float | None = None

    def __str__(self) -> str:
        return " / ".join(milliseconds(s) for s in (self.ours, self.theirs) if s is not None)


def at_each_size(races: Callable[[int], Iterator[Race]]) -> Section:
    """Make a section with a line for each task and a column for each number of rows."""

    @wraps(races)
    def section(sizes: Sequence[int]) -> Table:
        cells: dict[tuple[str, str], dict[int, str]] = {}
        for n in sizes:
            for race in races(n):
                cells.setdefault((race.task, race.rival), {})[n] = str(race)
        header = ["Task", "Beside", *(f"{n:,} rows" for n in sizes)]
        return [header, *([*key, *(line.get(n, "") for n in sizes)] for key, line in cells.items())]

    return section


def race_table(races: Iterable[Race]) -> Table:
    lines = (
        [race.task, race.rival, str(race), f"{race.ours / race.theirs:.2f}" if race.theirs else ""]
        for race in races
    )
    return [["Task", "Beside", "Time", "Ratio"], *lines]


def markdown(table: Table) -> str:
    header, *body = table
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *body))


def frame(n: int) -> Any:
    """The generated rows as a user would keep them, to six decimals and with the label last."""
    import pandas as pd

    X, y = generated(n)
    return pd.DataFrame(X.round(6)).add_prefix("x").assign(label=y)
