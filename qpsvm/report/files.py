"""Write the two tables and the two reports."""

import base64
from pathlib import Path

import jinja2

from qpsvm.base.storage import atomic_write
from qpsvm.base.text import csv_cell
from qpsvm.report import markdown
from qpsvm.report.blocks import Figure, Section
from qpsvm.report.sections import sections
from qpsvm.runner.folder import AGREEMENT, FIGURES, HTML, MARKDOWN, RUNS
from qpsvm.runner.results import Results


def write_results(results: Results, folder: Path) -> None:
    for name, frame in (RUNS, results.runs), (AGREEMENT, results.pairs):
        words = frame.select_dtypes(exclude=["number", "bool"])
        with atomic_write(folder / name) as file:
            frame.assign(**words.map(csv_cell)).to_csv(file, index=False, lineterminator="\n")
    title, parts = f"qpsvm: {results.plan.name}", sections(results)
    files = {MARKDOWN: markdown.render(title, parts).encode(), HTML: _html(title, parts).encode()}
    for block in (block for part in parts for block in part.blocks):
        if isinstance(block, Figure):
            files[f"{FIGURES}/{block.name}.svg"] = block.svg
    for name, content in files.items():
        with atomic_write(folder / name, "wb") as file:
            file.write(content)


def _html(title: str, parts: list[Section]) -> str:
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return templates.get_template("report.html.jinja").render(title=title, sections=parts)
