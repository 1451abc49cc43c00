"""The manual's examples run and print what it shows, its links lead somewhere, and it builds.

A `text` block right after a `python` or `sh` block is that block's output. In it, `...` stands for
anything, even several lines, and the amount of white space does not count.
"""

import doctest
import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import matplotlib
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import qpsvm
from qpsvm.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"^```(\w*)[^\n]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MODULES_WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(ROOT.glob("qpsvm/**/*.py"))
    if ">>> " in file.read_text("utf-8")
]


class Example(NamedTuple):
    line: int
    language: str
    code: str
    output: str | None


def examples(text):
    """Every fenced block, with the output that is shown for it."""
    found, fences = [], list(FENCE.finditer(text))
    for fence, after in zip(fences, [*fences[1:], None], strict=False):
        is_output = after and after[1] == "text" and not text[fence.end() : after.start()].strip()
        line = text.count("\n", 0, fence.start(2))
        found.append(Example(line, fence[1], fence[2], after[2] if is_output else None))
    return found


def runnable(name):
    """Python blocks, and blocks of qpsvm commands that show an output or are the command manual."""
    return [
        example
        for example in examples(PAGES[name].read_text("utf-8"))
        if example.language == "python"
        or (
            example.language == "sh"
            and all(words[0] == "qpsvm" for words in commands(example.code))
            and (example.output is not None or name == "command-line.md")
        )
    ]


def commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def matches(shown, printed):
    return doctest.OutputChecker().check_output(shown, printed, FLAGS)


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


@pytest.fixture(autouse=True)
def clean_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    with qpsvm.configure():
        yield
    pyplot.close("all")


@pytest.mark.parametrize("name", [name for name in PAGES if runnable(name)])
@pytest.mark.filterwarnings("error::qpsvm.NotOptimalWarning", "ignore:.*status infeasible")
def test_the_examples_of_a_page_run_in_order_and_print_what_it_shows(name, capsys):
    names, wrong = {"__name__": "example"}, []
    for line, language, code, shown in runnable(name):
        if language == "python":  # The padding makes a traceback give the page's line numbers.
            exec(compile("\n" * line + code, PAGES[name], "exec"), names)
            printed = capsys.readouterr().out
        else:
            printed = ""
            for words in commands(code):
                result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
                # A block that shows its output may show a refusal.
                assert result.exit_code == 0 or shown is not None, result.output
                printed += result.output
        if shown is not None and not matches(shown, printed):
            wrong.append(f"{name}, line {line}, shows\n{shown}but prints\n{printed}")
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)


def test_a_wrong_output_is_noticed():
    page = "```python\nprint(1)\n```\n\n```text\ngap ... in 2 s\n```\nWords.\n```text\nno\n```\n"
    example = examples(page)[0]
    assert matches(example.output, "gap  1e-9 in 2 s\n")
    assert not matches(example.output, "gap 1e-9 in 3 s\n")


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_the_examples_in_docstrings(name):
    """Besides its module's names, an example may use `qpsvm`."""
    module = importlib.import_module(name)
    result = doctest.testmod(module, extraglobs={"qpsvm": qpsvm}, optionflags=FLAGS, verbose=False)
    assert result.failed == 0


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    page = PAGES[name]
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: qpsvm\.(\w+)$", prose(PAGES["api.md"]), re.MULTILINE)
    assert sorted(listed) == sorted(qpsvm.__all__)


def test_the_site_builds_without_a_warning(tmp_path):
    site = tmp_path / "site"
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", site]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    reference = " ".join((site / "api.html").read_text("utf-8").split())
    assert "overrule what the reader would guess" in reference
    assert not re.search(r"\{\w+_(parameters|attributes)\}", reference)
    assert (site / "repository/qpsvm/data/SPAMBASE.html").exists()
