"""Read the model file that LIBSVM's svm-train writes."""

import codecs
import re
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.base.storage import FilePath, expanded
from qpsvm.data.formats import libsvm
from qpsvm.data.reading import naming
from qpsvm.data.settings import CLASSIFIERS
from qpsvm.kernels import Kernel, Precomputed, kernel_named
from qpsvm.models.libsvm_layout import rule_from_libsvm_layout
from qpsvm.models.model import Model, schema_of
from qpsvm.svm.decision import DecisionRule

# From LIBSVM's words to ours.
KINDS = {
    "c_svc": "c-svc",
    "nu_svc": "nu-svc",
    "epsilon_svr": "epsilon-svr",
    "nu_svr": "nu-svr",
    "one_class": "one-class",
}
KERNELS = {
    "linear": "linear",
    "polynomial": "poly",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
_KERNEL_PARAMETERS = {
    "poly": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}


def is_libsvm_model(path: FilePath) -> bool:
    with expanded(path).open("rb") as file:
        return file.read(64).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"svm_type")


def read_libsvm_model(path: FilePath, first_index: int | None = None) -> Model:
    """Read a model of any type and kernel.

    `first_index` is where the training file counted its features from. By default that is 1,
    unless a support vector has the index 0. The model is as wide as its largest index, and its
    `rule.support` only counts the vectors, since the file does not say which rows they were.
    """
    text = expanded(path).read_text("utf-8-sig", errors="replace")
    with naming(path):
        try:
            head, body = re.split(r"(?m)^SV[ \t]*$\n?", text, maxsplit=1)
            fields = {words[0]: words[1:] for words in map(str.split, head.split("\n")) if words}
            if first_index is None:
                first_index = 0 if re.search(r"\s0:", body) else 1
            kind = KINDS[fields["svm_type"][0]]
            rule = _rule(kind, fields, body, head.count("\n") + 1, first_index)
        except InputError:
            raise
        except (LookupError, ValueError, OverflowError) as error:
            raise InputError(
                f"this LIBSVM model is damaged ({error!r}). Copy it again, or write it again with "
                "svm-train."
            ) from error
    return Model(
        rule=rule, schema=replace(schema_of(rule, kind), first_index=first_index), kind=kind
    )


def _rule(
    kind: str, fields: dict[str, list[str]], body: str, header_lines: int, first_index: int
) -> DecisionRule:
    def numbers(key: str, number_type: Any = float) -> Any:
        return np.array(fields[key], dtype=number_type)

    kernel, classifies = _kernel(fields), kind in CLASSIFIERS
    if classifies and len(fields["label"]) < 2:
        raise InputError("the model was trained on one class only. Train it on two or more.")
    n_lines = len(fields["label"]) - 1 if classifies else 1
    coefficients, features = _split_lines(body, n_lines, int(fields["total_sv"][0]))
    if isinstance(kernel, Precomputed):
        # Each vector is written as "0:" and the number of its training row.
        support = np.array([int(line.removeprefix("0:")) - 1 for line in features], dtype=np.int64)
        vectors, n_features = None, int(support.max(initial=0)) + 1
    else:
        vectors = _vectors(features, header_lines, first_index)
        support, n_features = np.arange(len(features)), vectors.shape[1]
    rule = rule_from_libsvm_layout(
        kind,
        kernel,
        n_features=n_features,
        support=support,
        vectors=vectors,
        coefficients=coefficients,
        rho=numbers("rho"),
        classes=numbers("label", np.int64) if classifies else None,
        n_support=numbers("nr_sv", np.int64) if classifies else None,
        platt=(numbers("probA"), numbers("probB")) if classifies and "probA" in fields else None,
    )
    return _with_larger_label_positive(rule)


def _kernel(fields: dict[str, list[str]]) -> Kernel:
    name = KERNELS[fields["kernel_type"][0]]
    parameters: dict = {key: float(fields[key][0]) for key in _KERNEL_PARAMETERS.get(name, ())}
    return kernel_named(name, **parameters, indefinite=True)


def _split_lines(body: str, n_coefficients: int, n_vectors: int) -> tuple[Floats, list[str]]:
    """Split each vector's line into its coefficients and the text of its features."""
    lines = [line.split(maxsplit=n_coefficients) for line in body.split("\n") if line.strip()]
    if len(lines) != n_vectors:
        raise InputError(
            f"it declares {n_vectors:,} support vectors, but holds {len(lines):,}. Copy or write "
            "it again."
        )
    coefficients = np.array([words[:n_coefficients] for words in lines], dtype=float)
    features = ["".join(words[n_coefficients:]) for words in lines]
    return np.ascontiguousarray(coefficients.reshape(n_vectors, n_coefficients).T), features


def _vectors(features: list[str], header_lines: int, first_index: int) -> Matrix:
    # As a data file: blank lines stand in for the header, so that messages name the right line,
    # and a last row gives the matrix a column even if every vector is zero.
    rows = [f"0 {line}" for line in [*features, f"{first_index}:0"]]
    return libsvm.read("\n" * header_lines + "\n".join(rows), first_index).values[:-1]


def _with_larger_label_positive(rule: DecisionRule) -> DecisionRule:
    """LIBSVM lists the labels as it meets them. Of two labels, ours is positive for the larger.

    Three or more keep LIBSVM's order, since a tied vote goes to the first.
    """
    if rule.classes is None or rule.n_support is None or len(rule.classes) > 2:
        return rule
    if rule.classes[0] < rule.classes[1]:
        return rule
    order = np.roll(np.arange(len(rule.support)), rule.n_support[1])
    return replace(
        rule,
        classes=rule.classes[::-1],
        n_support=rule.n_support[::-1],
        support=rule.support[order],
        vectors=None if rule.vectors is None else rule.vectors[order],
        coefficients=-rule.coefficients[:, order],
        w=None if rule.w is None else -rule.w,
        # One unit in the last place lower, so that a row with f = 0 keeps LIBSVM's label.
        intercepts=np.nextafter(-rule.intercepts, -np.inf),
        sigmoids=None if rule.sigmoids is None else rule.sigmoids * [1, -1],
    )
