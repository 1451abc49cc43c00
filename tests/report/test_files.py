import csv
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from tests.runner.support import run_file, runs_in, solved_here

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
    assert source.split("\n\n")[1] == "## Verdict"
    costs = "time", "time-by-setting", "memory", "memory-by-setting"
    figures = "residuals", "own-gaps", "profile", *costs, "gap", "margins", "penalty"
    assert page.links == [f"report-figures/{name}.svg" for name in figures]
    assert all((trial[1] / link).exists() for link in page.links)


def test_names_stay_text_in_figures_and_on_the_terminal(trial):
    figure = ElementTree.parse(trial[1] / "report-figures/profile.svg")
    assert set(NAMES) <= set(figure.getroot().itertext())
    assert all(name in trial[0].stdout for name in NAMES)


@pytest.mark.parametrize("name", ["runs.csv", "agreement.csv"])
def test_no_cell_is_a_formula(trial, name):
    with (trial[1] / name).open(encoding="utf-8", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", "'@<script>.csv", "<script>"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_no_folder_is_named_in_what_is_published(trial):
    for name in "runs.csv", "agreement.csv", "report.md", "report.html":
        assert trial[1].parent.name not in (trial[1] / name).read_text("utf-8")


def test_an_infeasible_problem_has_its_proof(trial):
    runs = runs_in(trial[1]).query("C == inf")
    assert set(runs["status"]) == {"infeasible"}
    assert runs["reason"].str.contains("No hard margin").all()


def test_a_run_without_any_answer_still_has_a_report(tmp_path):
    with solved_here():
        result = run_file(tmp_path, "backends = 'throw'\n[grid]\nn = 30")
    assert result.exit_code == 1
    assert "Ended with failed: throw" in (tmp_path / "qpsvm-out/report.html").read_text("utf-8")
