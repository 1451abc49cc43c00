"""The content of each file of results. The same results always give the same bytes."""

import base64
import re

import jinja2
import pandas as pd

from qpsvm.base.tables import Table
from qpsvm.base.text import csv_cell
from qpsvm.report import layout, markdown
from qpsvm.report.blocks import Figure, Section
from qpsvm.report.results import DetailedResults
from qpsvm.report.sections import sections

_MOST_LATEX_ROWS = 60  # A longer table would not fit on a page.


def render_files(results: DetailedResults) -> dict[str, bytes]:
    """From each path within the output folder to its content."""
    title, question = f"qpsvm: {results.name}", results.set_up.options["description"].strip()
    parts = sections(results)
    texts = {
        layout.RUNS: _csv(results.runs),
        layout.SUMMARY: _csv(results.summary),
        layout.AGREEMENT: _csv(results.agreement),
        layout.TRACES: _csv(results.traces),
        layout.MARKDOWN: markdown.render(title, question, parts),
        layout.HTML: _html(title, question, parts),
    }
    pictures = {}
    for block in (block for part in parts for block in part.blocks):
        if isinstance(block, Figure):
            for one in block.pictures:
                pictures[f"{layout.FIGURES}/{one.name}.svg"] = one.svg
                pictures[f"{layout.FIGURES}/{one.name}.pdf"] = one.pdf
        elif isinstance(block, Table) and len(block.rows) <= _MOST_LATEX_ROWS:
            texts[f"{layout.TABLES}/{_file_name(block.caption)}.tex"] = block.to_latex()
    return {name: text.encode(errors="backslashreplace") for name, text in texts.items()} | pictures


def _file_name(caption: str) -> str:
    words = re.findall(r"[a-z]+", caption.lower().replace("α", "alpha").replace("'", ""))
    return "-".join(words)


def _csv(frame: pd.DataFrame) -> str:
    words = frame.select_dtypes(exclude=["number", "bool"])
    return frame.assign(**words.map(csv_cell)).to_csv(index=False, lineterminator="\n")


def _html(title: str, question: str, parts: list[Section]) -> str:
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = templates.get_template("report.html.jinja")
    return template.render(title=title, question=question, sections=parts)
