"""The command line, in the working folder. Every time is that of a whole process."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp

import qpsvm
from benchmarks.harness import BATCH, Race, Table, at_each_size, frame, race_table, timed
from benchmarks.library import COMPARED

_SCRIPT = "pandas, scikit-learn and joblib"
_GRID = "--C 0.3,3,30 --gamma 0.01,0.04 --cv 3"
_FIT = """
import joblib, pandas, sklearn.svm
table = pandas.read_csv("train.csv")
joblib.dump(sklearn.svm.SVC().fit(table.iloc[:, :-1], table["label"]), "model.joblib")
"""
_PREDICT = """
import joblib, pandas
print(*joblib.load("model.joblib").predict(pandas.read_csv("test.csv").iloc[:, :-1]), sep="\\n")
"""


def _python(*arguments: str, **environment: str) -> None:
    environment |= {"PYTHONPATH": str(Path(qpsvm.__file__).parents[1])}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")


def _qpsvm(line: str, **environment: str) -> None:
    _python("-m", "qpsvm", *line.split(), **environment)


def _fresh_folder() -> str:
    return Path(mkdtemp(dir=".")).name


@at_each_size
def commands(n: int) -> Iterator[Race]:
    """From a CSV file with the RBF kernel, beside a script. `compare` is on a linear problem."""
    frame(n).to_csv("train.csv", index=False)
    frame(BATCH).to_csv("test.csv", index=False)
    for task, line, script in (
        ("`qpsvm solve`", "solve train.csv --kernel rbf --out model.qpsvm", _FIT),
        (f"`qpsvm predict`, {BATCH:,} rows", "predict model.qpsvm test.csv", _PREDICT),
    ):
        yield Race(task, timed(_qpsvm, line).seconds, _SCRIPT, timed(_python, "-c", script).seconds)
    for task, line in (
        ("`qpsvm tune`, 3 × 2 values", f"tune train.csv {_GRID} --out tuned.qpsvm"),
        ("`qpsvm export`", "export model.qpsvm --out model.onnx"),
    ):
        yield Race(task, timed(_qpsvm, line).seconds)
    yield Race("`qpsvm verify`", timed(_qpsvm, "verify train.csv --model model.qpsvm").seconds)

    def compare(folder: str) -> str:
        _qpsvm(f"compare train.csv --backends {','.join(COMPARED)} --out {folder}")
        return folder

    seconds, folder = timed(lambda: compare(_fresh_folder()))
    yield Race("`qpsvm compare`", seconds)
    yield Race("Its report, from stored solves", timed(compare, folder).seconds)


def startup(sizes: Sequence[int]) -> Table:
    """What does not depend on the user's data."""
    sklearn = "`import sklearn.svm`", timed(_python, "-c", "import sklearn.svm").seconds
    tiny = "solve spambase --n 20 --kernel rbf"
    cold = timed(lambda: _qpsvm(tiny, NUMBA_CACHE_DIR=_fresh_folder())).seconds
    standard = timed(lambda: _qpsvm(f"compare --out {_fresh_folder()}")).seconds
    return race_table(
        [
            Race("`qpsvm --help`", timed(_qpsvm, "--help").seconds, *sklearn),
            Race("The first solve, which compiles", cold, "the next", timed(_qpsvm, tiny).seconds),
            Race("The standard `qpsvm compare`", standard),
        ]
    )
