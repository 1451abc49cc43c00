"""Data files and model files, in the working folder."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import qpsvm
from benchmarks.estimators import SVC, fitted
from benchmarks.harness import BATCH, Race, at_each_size, batch, frame, timed


def _write_csv(table: pd.DataFrame, path: str) -> None:
    table.to_csv(path, index=False)


def _write_categories(table: pd.DataFrame, path: str) -> None:
    words = {name: "level " + table[name].round().astype(str) for name in table.columns[:10]}
    _write_csv(table.assign(**words), path)


def _write_libsvm(table: pd.DataFrame, path: str) -> None:
    dump_svmlight_file(table.iloc[:, :-1], table["label"], path, zero_based=False)


def _write_arff(table: pd.DataFrame, path: str) -> None:
    columns = "".join(f"@attribute {name} numeric\n" for name in table.columns[:-1])
    rows = table.to_csv(index=False, header=False)
    Path(path).write_text(f"@relation data\n{columns}@attribute label {{0,1}}\n@data\n{rows}")


def _write_npz(table: pd.DataFrame, path: str) -> None:
    np.savez(path, X=table.iloc[:, :-1], y=table["label"])


_FORMATS: dict[str, tuple[Callable[..., None], str, Callable[[str], Any]]] = {
    "csv": (_write_csv, "`pandas.read_csv`", pd.read_csv),
    "csv.gz": (_write_csv, "`pandas.read_csv`", pd.read_csv),
    "categories.csv": (
        _write_categories,
        "`pandas.read_csv` and `get_dummies`",
        lambda path: pd.get_dummies(pd.read_csv(path)).to_numpy(float),
    ),
    "libsvm": (_write_libsvm, "`load_svmlight_file`", load_svmlight_file),
    "arff": (_write_arff, "`scipy.io.arff.loadarff`", arff.loadarff),
    "xlsx": (
        lambda table, path: table.to_excel(path, index=False),
        "`pandas.read_excel` with calamine",
        partial(pd.read_excel, engine="calamine"),
    ),
    "parquet": (pd.DataFrame.to_parquet, "`pandas.read_parquet`", pd.read_parquet),
    "npz": (_write_npz, "`numpy.load`", lambda path: dict(np.load(path))),
}


@at_each_size
def read(n: int) -> Iterator[Race]:
    """`read_data`, which also checks every cell, beside each format's usual reader."""
    for suffix, (write, rival, usual) in _FORMATS.items():
        write(frame(n), path := f"data.{suffix}")
        yield Race(suffix, timed(qpsvm.read_data, path).seconds, rival, timed(usual, path).seconds)


@at_each_size
def models(n: int) -> Iterator[Race]:
    """An RBF model that was trained on so many rows, beside scikit-learn's through joblib."""
    svc, libsvm = (fitted(module, SVC, n).result for module in ("qpsvm", "sklearn.svm"))
    save = "`joblib.dump`", timed(joblib.dump, libsvm, "libsvm.joblib").seconds
    load = "`joblib.load`", timed(joblib.load, "libsvm.joblib").seconds
    yield Race("`save_model`", timed(qpsvm.save_model, svc, "model.qpsvm").seconds, *save)
    seconds, model = timed(qpsvm.load_model, "model.qpsvm")
    yield Race("`load_model`", seconds, *load)
    theirs = "LIBSVM", timed(libsvm.predict, batch()).seconds
    yield Race(f"`Model.predict`, {BATCH:,} rows", timed(model.predict, batch()).seconds, *theirs)
    yield Race("Pickling an `SVC`", timed(joblib.dump, svc, "svc.joblib").seconds, *save)
    yield Race("Unpickling an `SVC`", timed(joblib.load, "svc.joblib").seconds, *load)
    for path in "model.onnx", "model.libsvm":
        yield Race(f"`export_model` to {path}", timed(qpsvm.export_model, svc, path).seconds, *save)
