"""The report as Markdown. Its figures are files beside it."""

import html
import re

from qpsvm.base.text import printable
from qpsvm.report.blocks import Block, Figure, Section, Text
from qpsvm.runner.folder import FIGURES, RUNS

_MOST_ROWS = 40
# An underscore inside a word is not emphasis.
_MARKUP = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])")


def render(title: str, sections: list[Section]) -> str:
    parts = [f"# {_escaped(title)}"]
    for section in sections:
        parts += [f"## {section.title}", *map(_block, section.blocks)]
    return "\n\n".join(parts) + "\n"


def _escaped(words: str) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", printable(" ".join(words.split()))), quote=False)


def _block(block: Block) -> str:
    if isinstance(block, Text):
        return f"**{_escaped(block.words)}**" if block.tone else _escaped(block.words)
    if isinstance(block, Figure):
        return f"![{block.name}]({FIGURES}/{block.name}.svg)\n\n{_escaped(block.caption)}"
    rule = ["---" if index < block.text_columns else "--:" for index in range(len(block.header))]
    body = [[_escaped(cell.words) for cell in row] for row in block.rows[:_MOST_ROWS]]
    lines = (f"| {' | '.join(row)} |" for row in [map(_escaped, block.header), rule, *body])
    table = f"### {_escaped(block.caption)}\n\n" + "\n".join(lines)
    if more := len(block.rows) - len(body):
        table += f"\n\nAnother {more:,} rows are in report.html, and every run is in {RUNS}."
    return table
