import io
import math

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.contour import ContourSet

import qpsvm
from qpsvm.solving.pipeline import attempt
from tests.cases import CASES, build


@pytest.fixture(autouse=True)
def no_window():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def marked(ax):
    return {c.get_label(): c.get_offsets().tolist() for c in ax.collections}


def test_the_lines_and_rings_are_where_the_textbook_has_them():
    ax = qpsvm.plot(qpsvm.solve(build(CASES["lihang_example_7_1"])))
    assert marked(ax)["support, 0 < α < C (2)"] == [[3, 3], [1, 1]]
    (lines,) = (c for c in ax.collections if isinstance(c, ContourSet) and not c.filled)
    for total, path in zip([2, 4, 6], lines.get_paths(), strict=True):
        assert len(path.vertices)
        assert np.allclose(path.vertices.sum(axis=1), total)


def test_a_witness_is_ringed():
    ax = qpsvm.plot(attempt(build(CASES["conflicting_duplicates_hard_rbf"])))
    assert marked(ax)["witness of overlap (2)"] == [[0, 0], [0, 0]]


@pytest.mark.parametrize("name", ["zero_curvature_only", "w_is_zero", "rbf_timestamp_offset"])
@pytest.mark.filterwarnings("error")
def test_degenerate_problems_are_drawn(name):
    assert "optimal" in qpsvm.plot(qpsvm.solve(build(CASES[name]))).get_title()


def test_names_stay_text():
    X = pd.DataFrame({r"$\nonsense{$": [0, 1], "b": [0, 1]})
    ax = qpsvm.plot(qpsvm.solve(qpsvm.Problem(X, ["$x^$", "_no"], math.inf)))
    ax.figure.savefig(io.BytesIO())
    assert ax.get_legend().get_texts()[1].get_text().strip() == "_no"


def test_other_widths_are_refused():
    with pytest.raises(qpsvm.InputError, match="two features"):
        qpsvm.plot(qpsvm.solve(build(CASES["no_free_support_vector"])))
