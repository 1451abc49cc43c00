"""Write a model in LIBSVM's format, and its scaling in that of svm-scale."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Indices
from qpsvm.base.errors import InputError
from qpsvm.base.storage import (
    FilePath,
    atomic_write,
    check_destination,
    check_replaceable,
    expanded,
)
from qpsvm.data import Scaling
from qpsvm.models.libsvm_model import KERNELS, KINDS, is_libsvm_model
from qpsvm.models.model import Model
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.one_vs_one import class_pairs

_LARGEST_LABEL = 2**31 - 1  # LIBSVM reads a label as a C int.


def write_libsvm(model: Model, path: FilePath, range_file: FilePath | None) -> list[str]:
    """Write the files, and return the notes that `export_model` describes."""
    check_replaceable(path, "a LIBSVM model", is_libsvm_model)
    rule, notes = model.rule, []
    if model.break_ties and len(rule.intercepts) > 1:
        raise InputError("LIBSVM cannot break ties as this model does. Export it to ONNX.")
    if model.scaling.name == "log":
        raise InputError("Neither LIBSVM nor svm-scale has the log scaling. Export to ONNX.")
    if range_file is None and model.scaling.name != "none" and rule.w is None:
        raise InputError(
            "LIBSVM's format has no place for this model's scaling, so on raw rows it would "
            "predict wrongly. Name a `range_file` to hold the scaling for svm-scale -r, or export "
            "to ONNX, which has it inside."
        )
    if rule.w is not None:
        rule = _with_w_as_vectors(rule, model.scaling if range_file is None else Scaling())
    elif rule.vectors is None:
        rule = replace(rule, support=_serial_numbers(model))
    labels = [] if model.classes is None else model.classes.tolist()
    if not all(map(_is_libsvm_label, labels)):
        meanings = [f"{number} for {label!r}" for number, label in enumerate(labels)]
        listed = ", ".join(meanings).replace(" for ", " stands for ", 1)
        notes.append(f"LIBSVM's labels are whole numbers: {listed}.")
        labels = list(range(len(labels)))
    if model.schema.missing == "mean":
        notes.append("LIBSVM reads a missing value as 0. Fill such cells first, or use ONNX.")
    if range_file is not None:
        _write_ranges(model, range_file, path)
        notes.append(f"Scale the rows first, with: svm-scale -r {range_file} DATA")
    with atomic_write(path) as file:
        file.writelines(_lines(model, _grouped_by_class(rule), [int(x) for x in labels]))
    return notes


def _is_libsvm_label(label: Any) -> bool:
    return not isinstance(label, str) and label % 1 == 0 and abs(label) <= _LARGEST_LABEL


def _serial_numbers(model: Model) -> Indices:
    """The number from 1 by which a file of kernel values knows each support vector."""
    rows, serial_numbers = model.support_rows, model.schema.serial_numbers
    return np.array(serial_numbers)[rows] if serial_numbers else rows + 1


def _with_w_as_vectors(rule: DecisionRule, scaling: Scaling) -> DecisionRule:
    """The same linear functions of raw rows, each with its w as its only support vector."""
    w, b = sp.csr_array(rule.w), rule.b
    if scaling.origin is not None and scaling.deviation is not None:
        w = w @ sp.diags_array(1 / scaling.deviation)
        b = b - w @ scaling.mean - w @ scaling.origin
    n_classes = 2 if rule.classes is None else len(rule.classes)
    # The w of the pair (i, j) counts as a vector of class i, with its coefficient in line j - 1.
    earlier, later = class_pairs(n_classes)
    return replace(
        rule,
        vectors=w,
        support=np.arange(len(b)),
        coefficients=np.eye(n_classes - 1)[later - 1].T,
        n_support=np.bincount(earlier, minlength=n_classes),
        intercepts=b,
        w=None,
        origin=None,
    )


def _grouped_by_class(rule: DecisionRule) -> DecisionRule:
    """A solution of two classes keeps its vectors in the order of the rows."""
    if rule.classes is None or rule.n_support is not None:
        return rule
    is_later = rule.coefficients[0] > 0
    order = np.argsort(is_later, kind="stable")
    return replace(
        rule,
        support=rule.support[order],
        vectors=None if rule.vectors is None else rule.vectors[order],
        coefficients=rule.coefficients[:, order],
        n_support=np.bincount(is_later, minlength=2),
    )


def _lines(model: Model, rule: DecisionRule, labels: list[int]) -> Iterator[str]:
    """The signs are those that `libsvm_layout` describes."""
    sign = -1 if labels else 1
    yield _line("svm_type", [word for word, kind in KINDS.items() if kind == model.kind])
    yield _line("kernel_type", [word for word, name in KERNELS.items() if name == rule.kernel.name])
    for name, value in asdict(rule.kernel).items():
        if name in ("degree", "gamma", "coef0"):
            yield _line(name, [value])
    yield _line("nr_class", [len(labels) or 2])
    yield _line("total_sv", [len(rule.support)])
    yield _line("rho", (-sign * rule.intercepts).tolist())
    if labels and rule.n_support is not None:
        yield _line("label", labels)
        if rule.sigmoids is not None:
            yield _line("probA", rule.sigmoids[:, 0].tolist())
            yield _line("probB", (-rule.sigmoids[:, 1]).tolist())
        yield _line("nr_sv", rule.n_support.tolist())
    yield "SV\n"
    vectors = _vector_texts(rule, first_index=0 if model.schema.first_index == 0 else 1)
    for coefficients, vector in zip((sign * rule.coefficients.T).tolist(), vectors, strict=True):
        yield f"{' '.join(map(str, coefficients))} {vector}\n"


def _line(key: str, values: Iterable[Any]) -> str:
    return f"{key} {' '.join(map(str, values))}\n"


def _vector_texts(rule: DecisionRule, first_index: int) -> Iterator[str]:
    if rule.vectors is None:
        yield from (f"0:{serial_number}" for serial_number in rule.support)
        return
    vectors = sp.csr_array(rule.vectors).sorted_indices()
    for start, end in zip(vectors.indptr[:-1], vectors.indptr[1:], strict=True):
        indices, values = vectors.indices[start:end] + first_index, vectors.data[start:end]
        yield " ".join(map("{}:{}".format, indices.tolist(), values.tolist()))


def _write_ranges(model: Model, range_file: FilePath, model_file: FilePath) -> None:
    """svm-scale maps a range to [-1, 1] without clipping, so it can apply any affine scaling."""
    scaling = model.scaling
    if scaling.origin is None or scaling.mean is None or scaling.deviation is None:
        raise InputError("This model has no scaling. Leave `range_file` out.")
    if model.schema.first_index == 0:
        raise InputError("svm-scale counts features from 1, and this model from 0. Use ONNX.")
    if expanded(range_file).resolve() == expanded(model_file).resolve():
        raise InputError("The `range_file` needs another path than the model.")
    check_destination(model_file)
    check_replaceable(range_file, "a range file of svm-scale", _is_range_file)
    centre = scaling.origin + scaling.mean
    ranges = np.column_stack([centre - scaling.deviation, centre + scaling.deviation]).tolist()
    with atomic_write(range_file) as file:
        file.write("x\n-1 1\n")
        file.writelines(_line(str(index), ends) for index, ends in enumerate(ranges, start=1))


def _is_range_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(7) == b"x\n-1 1\n"
