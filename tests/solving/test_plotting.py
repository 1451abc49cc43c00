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
from tests.samples import clouds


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


X, Y = clouds(50, 2)


def level_lines(ax):
    (lines,) = (c for c in ax.collections if isinstance(c, ContourSet) and not c.filled)
    return [path.vertices for path in lines.get_paths()]


def test_the_margins_of_a_nu_classifier_lie_at_rho():
    solution = qpsvm.solve(qpsvm.NuProblem(X, Y, 0.7))
    for side, line in zip([-1, 0, 1], level_lines(qpsvm.plot(solution)), strict=True):
        assert solution.decision_function(line) == pytest.approx(side * solution.certificate.rho)


def test_a_one_class_model_has_one_boundary():
    solution = qpsvm.solve(qpsvm.OneClassProblem(X, 0.2, qpsvm.RBF(0.2)))
    (line,) = level_lines(qpsvm.plot(solution))
    assert len(line) and solution.decision_function(line) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("model", [qpsvm.RegressionProblem, qpsvm.NuRegressionProblem])
def test_the_free_rows_of_a_regression_lie_on_the_drawn_tube(model):
    ax = qpsvm.plot(qpsvm.solve(model(X[:, :1], np.sin(X[:, 0]) + X[:, 1], kernel=qpsvm.RBF(1.0))))
    (free,) = (np.array(rows) for label, rows in marked(ax).items() if "0 < |α|" in label)
    edges = [np.interp(free[:, 0], *ax.lines[k].get_data()) for k in (0, 2)]
    assert abs(free[:, 1] - edges).min(axis=0) == pytest.approx(0, abs=1e-2)
    surface = qpsvm.plot(qpsvm.solve(model(X, X[:, 0] * X[:, 1])))
    assert len(marked(surface)["rows"]) == len(X)


def test_a_certificate_shows_the_rows_that_break_the_kkt_conditions():
    problem = qpsvm.Problem(*clouds(50, 7))
    best = qpsvm.solve(problem)
    assert list(marked(qpsvm.plot(best.certificate))) == ["rows that meet them (50)"]
    wrong = qpsvm.verify(problem, best.alpha / 2)
    ax = qpsvm.plot(wrong)
    assert [int(text.get_text()) for text in ax.texts] == list(wrong.worst_rows)
    table = wrong.to_frame()
    assert table["violation"].idxmax() == wrong.worst_rows[0]
    assert table["margin"].to_numpy() == pytest.approx(problem.y * (problem.X @ wrong.w + wrong.b))


def test_an_answer_in_hand_is_drawn_among_its_rows():
    problem = build(CASES["lihang_example_7_1"])
    ax = qpsvm.plot(qpsvm.verify(problem, [0.1, 0, 0.1]), problem=problem)
    assert ax.get_title().endswith("inaccurate")
    with pytest.raises(qpsvm.InputError, match="of an SVM"):
        qpsvm.plot(qpsvm.solve(qpsvm.QP([[1]], [1])))


def test_every_clearly_positive_alpha_of_an_unfinished_answer_is_ringed():
    problem = qpsvm.Problem([[-1, 0], [1, 0], [-5, 1], [5, 1]], [-1, 1, -1, 1])
    certificate = qpsvm.verify(problem, [0.9, 0.9, 0.08, 0.08])
    assert certificate.support.tolist() == [0, 1, 2, 3]
    assert "support, 0 < α < C (4)" in marked(qpsvm.plot(certificate, problem=problem))
    assert qpsvm.verify(problem, [0.5, 0.5, 1e-6, 1e-6]).support.tolist() == [0, 1]
    assert not qpsvm.verify(problem.with_parameters(C=0.1), [0.08, 0.08, 0, 0]).on_bounds[1].any()


def test_a_degenerate_nu_has_no_boundary_and_no_margin():
    solution = attempt(qpsvm.NuProblem(X, np.arange(50) % 2, 0.05))
    ax, certificate = qpsvm.plot(solution), solution.certificate
    assert ax.get_title().endswith("w = 0, no boundary") and list(marked(ax)) == ["0", "1"]
    assert "geometric margin" not in str(certificate) and "rows:" not in str(certificate)
    assert certificate.geometric_margin == math.inf
    assert set(certificate.categories) == {qpsvm.Category.ON_PLANE}
    with pytest.raises(qpsvm.InputError, match="w = 0"):
        qpsvm.plot(certificate)


def test_a_narrow_failure_is_marked_and_its_numbers_are_tied_to_their_rows():
    problem = build(CASES["lihang_example_7_1"])
    ax = qpsvm.plot(qpsvm.verify(problem, [0.25, 0, 0.25], b=-2 + 1e-5))
    points = marked(ax)["rows that break them (2)"]
    assert sorted(list(text.xy) for text in ax.texts) == sorted(points)
    assert all(text.arrow_patch for text in ax.texts)
