import csv
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from qpsvm.report.drawing import Panel, picture
from qpsvm.report.styles import backend_styles
from tests.runner.support import run_file, runs_in, solved_here, without_figures

NAMES = ["<script>", "=1+1", "_[red]$a|b$*x*"]
EXPERIMENT = f"""
description = "<script>alert(1)</script> ![x](y)"
data = [{{ path = "@<script>.csv", label = "=1+1" }}]
backends = [
    {{ name = "smo", label = "{NAMES[0]}" }},
    {{ name = "slsqp-dual", label = "{NAMES[1]}" }},
    {{ name = "liar", label = "{NAMES[2]}" }},
    "throw",
]
ladder = false
traces = 1
figure = "profile"

[[grid]]
n = 30
C = [0.1, 1, 10, inf]

[[grid]]
n = 40
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    y = np.tile([0, 1], 30)
    table = np.column_stack([y, np.random.default_rng(0).normal(size=(60, 2)) + y[:, None]])
    np.savetxt(folder / "points.csv", table, delimiter=",", header="=1+1,<script>,x", comments="")
    with solved_here():
        text = EXPERIMENT.replace(
            'path = "@', f'path = "{(folder / "points.csv").as_posix()}", name = "@'
        )
        return run_file(folder, text), folder / "qpsvm-out"


def test_the_html_is_one_file_in_which_names_stay_text(trial):
    page = Page((trial[1] / "report.html").read_text("utf-8"))
    assert "script" not in page.tags
    assert set(NAMES) <= set(page.texts)
    assert all(link.startswith(("data:image/svg+xml", "#")) for link in page.links)


def test_names_stay_text_in_markdown(trial):
    source = (trial[1] / "report.md").read_text("utf-8")
    page = Page(MarkdownIt("commonmark").enable("table").render(source))
    assert not page.tags & {"script", "em", "a"}
    assert set(NAMES) <= set(page.texts)
    assert source.split("\n\n")[2] == "## Findings"
    figures = {link.removeprefix("report-figures/").rpartition("-")[0] for link in page.links}
    assert figures == {"gap", "profile", "time", "memory", "own-gaps", "margins", "penalty"}
    for link in page.links:
        assert (trial[1] / link).exists()
        assert (trial[1] / link).with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_names_stay_text_in_latex(trial):
    table = (trial[1] / "report-tables/problems-solved-and-time.tex").read_text("utf-8")
    assert r"\_{[}red]\$a\textbar{}b\${*}x{*} & 0/5" in table


def test_every_quantity_that_can_disagree_has_a_table(trial):
    texts = Page((trial[1] / "report.html").read_text("utf-8")).texts
    for quantity in "objective", "w", "b", "α", "decision":
        assert f"Largest difference in {quantity}" in texts


def test_red_is_only_for_the_false_claims(trial):
    page = (trial[1] / "report.html").read_text("utf-8")
    (paragraph,) = re.findall(r'<p class="bad">(.*)</p>', page)
    assert NAMES[2] in paragraph
    assert "throw" not in paragraph


def test_a_figure_has_the_same_bytes_each_time():
    def draw(axes):
        axes.plot([1, 2], rasterized=True)
        return {"line": {}}

    assert picture("a", Panel("", draw)) == picture("a", Panel("", draw))


def test_a_solver_keeps_its_look_whatever_it_is_compared_with():
    def styles(*names):
        return backend_styles({"name": name, "label": label} for label, name in enumerate(names))

    assert styles("smo", "piqp-primal")[1] == styles("piqp-primal", "osqp-dual", "mine")[0]
    assert len(set(map(str, styles(*["osqp-dual"] * 30).values()))) == 30


def test_names_stay_text_in_figures_and_on_the_terminal(trial):
    figure = ElementTree.parse(trial[1] / "report-figures/profile-1.svg")
    assert set(NAMES) <= set(figure.getroot().itertext())
    assert all(name in trial[0].stdout for name in NAMES)


@pytest.mark.parametrize("name", ["runs.csv", "agreement.csv", "traces.csv"])
def test_no_cell_is_a_formula(trial, name):
    with (trial[1] / name).open(encoding="utf-8", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "'@<script>.csv", "<script>"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_no_folder_is_named_in_what_is_published(trial):
    for name in (
        "runs.csv",
        "summary.csv",
        "traces.csv",
        "agreement.csv",
        "report.md",
        "report.html",
    ):
        assert trial[1].parent.name not in (trial[1] / name).read_text("utf-8")


def test_an_infeasible_problem_has_its_proof(trial):
    runs = runs_in(trial[1]).query("C == inf")
    assert set(runs["status"]) == {"infeasible"}
    assert runs["reason"].str.contains("No hard margin").all()


def test_a_run_without_any_answer_still_has_a_report(tmp_path):
    with solved_here():
        result = run_file(tmp_path, "backends = 'throw'\n[grid]\nn = 30")
    assert result.exit_code == 1
    assert "Failed: throw" in (tmp_path / "qpsvm-out/report.html").read_text("utf-8")


def test_different_solvers_have_different_markers():
    names = ["smo", "cvxpy", "cvxopt", "piqp", "pg.py:PG", "a", "b", "c", "d"]
    styles = backend_styles({"name": name, "label": name} for name in names)
    assert len({style["marker"] for style in styles.values()}) == len(names)


@pytest.mark.parametrize("sizes", ["30", "[30, 40]"])
def test_a_solver_from_a_file_that_stops_at_its_limit_is_named_as_such(tmp_path, sizes):
    (tmp_path / "mine.py").write_text(
        "import qpsvm\n"
        "class Mine:\n"
        "    name, capabilities = 'short', qpsvm.Capabilities('It gives up.')\n"
        "    def solve(self, problem, request):\n"
        "        return qpsvm.Answer(0 * problem.bounds, stopped='iteration_limit')\n"
    )
    backends = "backends = ['smo', 'mine.py:Mine']"
    grid = f"[grid]\n{backends}\nn = {sizes}\nscale = 'standard'\ntol = 1e-6"
    with solved_here():
        run_file(tmp_path, f"{backends}\nladder = false\ntraces = 0\n{grid}")
    figure = ElementTree.parse(tmp_path / "qpsvm-out/report-figures/time-1.svg")
    assert "accuracy 1e-6; never reached by short" in " ".join(figure.getroot().itertext())
    report = (tmp_path / "qpsvm-out/report.md").read_text("utf-8")
    assert "Stopped at the iteration limit: short" in report
    assert "At fault" not in report


def test_a_limit_is_remembered_where_the_answer_verifies_only_loosely(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import qpsvm\n"
        "class Mine:\n"
        "    name, capabilities = 'near', qpsvm.Capabilities('It almost arrives.')\n"
        "    def solve(self, problem, request):\n"
        "        alpha = qpsvm.solve(problem).alpha * (1 - 1e-7)\n"
        "        return qpsvm.Answer(alpha, stopped='iteration_limit')\n"
    )
    grid = "[grid]\nn = 30\nscale = 'standard'\ntol = [1e-3, 1e-10]"
    with solved_here(), without_figures():
        run_file(tmp_path, f"backends = 'mine.py:Mine'\ntraces = 0\n{grid}")
    assert list(runs_in(tmp_path / "qpsvm-out")["status"]) == ["optimal", "iteration_limit"]
