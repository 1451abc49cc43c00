"""The report as Markdown. Its figures are files beside it."""

from qpsvm.base.tables import Text
from qpsvm.base.text import markdown_text
from qpsvm.report.blocks import Block, Figure, Section
from qpsvm.report.layout import FIGURES, HTML, RUNS

_MOST_ROWS = 40


def render(title: str, question: str, sections: list[Section]) -> str:
    parts = [f"# {markdown_text(title)}"]
    if question:
        parts.append(f"The question: {markdown_text(question)}")
    for section in sections:
        parts += [f"## {section.title}", *map(_block, section.blocks)]
    return "\n\n".join(parts) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Text):
        words = markdown_text(block.words)
        return f"**{words}**" if block.tone else words
    if isinstance(block, Figure):
        images = (f"![{one.name}]({FIGURES}/{one.name}.svg)" for one in block.pictures)
        return f"{' '.join(images)}\n\n{markdown_text(block.caption)}"
    table = f"### {markdown_text(block.caption)}\n\n{block.to_markdown(_MOST_ROWS)}"
    if (more := len(block.rows) - _MOST_ROWS) > 0:
        table += f"\n\nAnother {more:,} rows are in {HTML}, and every run is in {RUNS}."
    return table
