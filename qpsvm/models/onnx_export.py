"""Write a model as an ONNX graph that takes raw rows.

ONNX has operators for SVMs, but they hold float32 coefficients, which lose every digit where large
coefficients cancel or the data has an offset. So the graph is made of general operators in float64.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.base.storage import FilePath, atomic_write, check_replaceable
from qpsvm.base.text import strict_json
from qpsvm.models.model import Model
from qpsvm.models.onnx_graph import PRODUCER, Graph
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.one_vs_one import class_pairs
from qpsvm.svm.probability import _LEAST_PROBABILITY

# Expanding |x - z|^2 into products errs by about 1e-16 of its terms. A column in which gamma z^2
# exceeds this limit is subtracted directly, which keeps the exponent right to about 1e-12.
_LARGEST_EXPANDED_TERM = 1e4


def write_onnx(model: Model, path: FilePath, input_type: str) -> list[str]:
    """Write the file, and return the notes that `export_model` describes."""
    if input_type not in ("float64", "float32"):
        raise InputError(f"`input_type` must be 'float64' or 'float32', not {input_type!r}.")
    check_replaceable(path, "an ONNX graph from qpsvm", _is_our_graph)
    graph, width = Graph(), model.schema.n_features
    raw = graph.as_float64(graph.input("X", input_type, width))
    values = _decision_values(graph, model, _scaled(graph, model, raw))
    outputs = _add_outputs(graph, model, values)
    facts = {"kind": model.kind, "classes": model.classes, "features": model.schema.feature_names}
    content = graph.serialised({key: strict_json(fact, indent=None) for key, fact in facts.items()})
    with atomic_write(path, "wb") as file:
        file.write(content)
    return [f"Input: X, {input_type}, of shape (rows, {width}). Outputs: {', '.join(outputs)}."]


def _is_our_graph(path: Path) -> bool:
    """A serialised graph begins with its IR version, in two bytes, and then its producer."""
    field = b"\x12" + bytes([len(PRODUCER)]) + PRODUCER.encode()
    with path.open("rb") as file:
        return file.read(2 + len(field))[2:] == field


def _scaled(graph: Graph, model: Model, X: str) -> str:
    scaling = model.scaling
    if model.schema.means:
        X = graph.apply("Where", graph.apply("IsNaN", X), np.array(model.schema.means, float), X)
    if scaling.name == "log":
        return graph.apply("Log", graph.apply("Add", X, 1.0))
    if scaling.origin is None:
        return X
    centred = graph.apply("Sub", graph.apply("Sub", X, scaling.origin), scaling.mean)
    return graph.apply("Div", centred, scaling.deviation)


def _decision_values(graph: Graph, model: Model, X: str) -> str:
    """Return f, of shape (rows, functions)."""
    rule = model.rule
    if rule.w is not None:
        centred = X if rule.origin is None else graph.apply("Sub", X, rule.origin)
        sums = _products(graph, centred, rule.w)
    elif not len(rule.support):
        sums = _products(graph, X, sp.csr_array((len(rule.intercepts), 1)))
    elif rule.vectors is None:
        sums = _kernel_sums(graph, rule, graph.columns(X, model.support_rows))
    else:
        sums = _kernel_sums(graph, rule, _kernel_values(graph, rule.kernel, X, rule.vectors))
    return graph.apply("Add", sums, rule.intercepts)


def _products(graph: Graph, X: str, vectors: Matrix) -> str:
    """Return X @ vectors.T. Of sparse vectors, only the columns that are in use are stored."""
    if sp.issparse(vectors):
        used = np.union1d(vectors.indices, [0])
        X, vectors = graph.columns(X, used), vectors[:, used]
    graph.check_room(8 * vectors.shape[0] * vectors.shape[1])
    return graph.apply("MatMul", X, dense(vectors).T)


def _kernel_values(graph: Graph, kernel: Any, X: str, vectors: Matrix) -> str:
    if kernel.name == "rbf":
        distances = _squared_distances(graph, X, vectors, kernel.gamma)
        return graph.apply("Exp", graph.apply("Mul", distances, -float(kernel.gamma)))
    products = graph.apply("Mul", _products(graph, X, vectors), float(kernel.gamma))
    base = graph.apply("Add", products, float(kernel.coef0))
    if kernel.name == "poly":
        return graph.apply("Pow", base, float(kernel.degree))
    return graph.apply("Tanh", base)


def _squared_distances(graph: Graph, X: str, vectors: Matrix, gamma: float) -> str:
    if not sp.issparse(vectors):
        centre = vectors.mean(axis=0)
        X, vectors = graph.apply("Sub", X, centre), vectors - centre
    is_wide = gamma * dense(abs(vectors).max(axis=0)).ravel() ** 2 > _LARGEST_EXPANDED_TERM
    terms = []
    for column in np.flatnonzero(is_wide):
        difference = graph.apply("Sub", graph.columns(X, [column]), dense(vectors[:, [column]]).T)
        terms.append(graph.apply("Mul", difference, difference))
    if len(others := np.flatnonzero(~is_wide)):
        if is_wide.any():
            X, vectors = graph.columns(X, others), vectors[:, others]
        norms = graph.row_sums(graph.apply("Mul", X, X))
        terms += [_products(graph, X, -2 * vectors), norms, (vectors * vectors).sum(axis=1)]
    return graph.apply("Sum", *terms)


def _kernel_sums(graph: Graph, rule: DecisionRule, K: str) -> str:
    """Return each function's sum of coefficient times K, for the layout of `svm.one_vs_one`."""
    if len(rule.intercepts) == 1 or rule.n_support is None:
        return graph.apply("MatMul", K, rule.coefficients.T)
    by_class = [
        graph.apply("MatMul", graph.columns(K, range(start, end)), rule.coefficients.T[start:end])
        for start, end in pairwise([0, *rule.n_support.cumsum()])
    ]
    sums, n_lines = graph.apply("Concat", *by_class, axis=1), len(rule.coefficients)
    earlier, later = class_pairs(len(rule.n_support))
    of_earlier = graph.columns(sums, earlier * n_lines + later - 1)
    return graph.apply("Add", of_earlier, graph.columns(sums, later * n_lines + earlier))


def _add_outputs(graph: Graph, model: Model, values: str) -> list[str]:
    """Add what `Model.predict`, `decision_function` and `predict_proba` give. Return the names."""
    if model.rule.task == "regression":
        graph.output("prediction", graph.columns(values, 0), float, [])
        return ["prediction"]
    labels = np.array([-1, 1]) if model.classes is None else np.array(model.classes.tolist())
    if len(labels) == 2:
        scores, row_shape = graph.columns(values, 0), []
        comparison = "Greater" if model.classes is None else "GreaterOrEqual"
        winners = graph.apply("Where", graph.apply(comparison, scores, 0.0), 1, 0)
    else:
        scores, row_shape = _class_scores(graph, values, len(labels)), [len(labels)]
        votes = _votes(graph, graph.apply("GreaterOrEqual", values, 0.0), len(labels))
        winners = graph.apply("ArgMax", scores if model.break_ties else votes, axis=1, keepdims=0)
    graph.output("prediction", graph.apply("Gather", labels, winners), labels.dtype, [])
    graph.output("decision_values", scores, float, row_shape)
    if model.rule.sigmoids is None:
        return ["prediction", "decision_values"]
    probabilities = _probabilities(graph, values, model.rule.sigmoids, len(labels))
    graph.output("probabilities", probabilities, float, [len(labels)])
    return ["prediction", "decision_values", "probabilities"]


def _pair_signs(n_classes: int) -> Floats:
    """One line for each pair, with +1 for its later class and -1 for its earlier."""
    earlier, later = class_pairs(n_classes)
    return np.eye(n_classes)[later] - np.eye(n_classes)[earlier]


def _votes(graph: Graph, later_wins: str, n_classes: int) -> str:
    """A class starts with a vote for each pair in which it is the earlier, and may lose it."""
    changes = graph.apply("MatMul", graph.as_float64(later_wins), _pair_signs(n_classes))
    return graph.apply("Add", changes, np.arange(n_classes, dtype=float)[::-1])


def _class_scores(graph: Graph, values: str, n_classes: int) -> str:
    """As `svm.one_vs_one.class_scores`."""
    confidence = graph.apply("MatMul", values, _pair_signs(n_classes))
    bound = graph.apply("Mul", graph.apply("Add", graph.apply("Abs", confidence), 1.0), 3.0)
    votes = _votes(graph, graph.apply("Greater", values, 0.0), n_classes)
    return graph.apply("Add", votes, graph.apply("Div", confidence, bound))


def _probabilities(graph: Graph, values: str, sigmoids: Floats, n_classes: int) -> str:
    """As `svm.probability.class_probabilities`."""
    exponent = graph.apply("Add", graph.apply("Mul", values, sigmoids[:, 0]), sigmoids[:, 1])
    of_later = graph.apply("Div", 1.0, graph.apply("Add", graph.apply("Exp", exponent), 1.0))
    of_later = graph.apply("Clip", of_later, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    of_earlier = graph.apply("Sub", 1.0, of_later)
    both = graph.apply("Concat", of_earlier, of_later, axis=1)
    if n_classes == 2:
        return both
    # r[i, j] is the probability of class i within its pair with j, and r[i, i] is 0.
    identity = np.eye(n_classes)
    r = graph.apply("Mul", graph.columns(both, _places_in_pairs(n_classes)), 1 - identity)
    diagonal = graph.apply("Mul", graph.row_sums(graph.apply("Mul", r, r)), identity)
    products = graph.apply("Mul", r, graph.apply("Transpose", r, perm=[0, 2, 1]))
    Q = graph.apply("Sub", diagonal, products)
    p = _solved_for_ones(graph, graph.apply("Add", Q, 1.0), n_classes)
    p = graph.apply("Max", p, np.finfo(float).eps)
    return graph.apply("Div", p, graph.row_sums(p))


def _places_in_pairs(n_classes: int) -> Indices:
    """Where r[i, j] stands in a list of each pair's earlier class, and then of each's later."""
    earlier, later = class_pairs(n_classes)
    places = np.zeros((n_classes, n_classes), dtype=np.int64)
    places[earlier, later] = np.arange(len(earlier))
    places[later, earlier] = len(earlier) + np.arange(len(earlier))
    return places


def _solved_for_ones(graph: Graph, A: str, size: int) -> str:
    """Solve A p = 1 for each row's positive definite A, by Gauss-Jordan elimination.

    ONNX has no operator for linear systems. A definite matrix needs no pivoting.
    """
    system = graph.apply("Pad", A, [0, 0, 0, 0, 0, 1], 1.0)  # The ones are its last column.
    for k in range(size):
        column = graph.apply("Gather", system, [k], axis=2)
        pivot_row = graph.apply("Div", graph.columns(system, [k]), graph.columns(column, [k]))
        factors = graph.apply("Sub", column, np.eye(size)[:, [k]])
        system = graph.apply("Sub", system, graph.apply("Mul", factors, pivot_row))
    return graph.apply("Gather", system, size, axis=2)
