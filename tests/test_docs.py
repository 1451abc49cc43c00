"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

from qpsvm.cli import main
from tests.samples import configured

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    """Each block's code, padded so that a traceback gives the page's line numbers."""
    text = page.read_text("utf-8")
    found = (match for match in FENCE.finditer(text) if match[1] == language)
    return ["\n" * text.count("\n", 0, match.start(2)) + match[2] for match in found]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if blocks(page, "python")])
@pytest.mark.filterwarnings("error::qpsvm.NotOptimalWarning", "ignore:.*status infeasible")
def test_the_python_examples_of_a_page_run_in_order(name):
    matplotlib.use("agg")
    names = {"__name__": "example"}
    with configured():
        for code in blocks(PAGES[name], "python"):
            exec(compile(code, PAGES[name], "exec"), names)
    pyplot.close("all")


def test_the_commands_run_in_order():
    (script,) = blocks(PAGES["command-line.md"], "sh")
    for line in script.strip().splitlines():
        result = CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    page = PAGES[name]
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
