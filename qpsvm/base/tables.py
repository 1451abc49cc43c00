"""One table, rendered for a terminal, HTML, Markdown or LaTeX. Its cells stay text in each."""

import html
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from qpsvm.base.text import latex_text, markdown_text, printable

Tone: TypeAlias = Literal["", "good", "odd", "bad"]
TERMINAL_STYLES = {"": "", "good": "green", "odd": "yellow", "bad": "red"}
TEXT_WIDTH = 100


@dataclass(frozen=True)
class Text:
    """A paragraph or a table's cell, with the tone that decides its colour.

    A line break in a cell marks a place where a narrow page may break it.
    """

    words: str
    tone: Tone = ""


Row: TypeAlias = Sequence[str | Text]


class Table:
    """Rows of text under a header. A column with nothing in it is dropped.

    Parameters
    ----------
    caption : str
        May be empty.
    header : sequence of str
    rows : sequence of rows
        Each cell is a str or a `Text`.
    text_columns : int
        So many columns are aligned left, and the rest right.
    """

    def __init__(
        self, caption: str, header: Sequence[str], rows: Sequence[Row], text_columns: int = 1
    ) -> None:
        cells = [[cell if isinstance(cell, Text) else Text(cell) for cell in row] for row in rows]
        kept = [j for j in range(len(header)) if any(row[j].words for row in cells)]
        self.caption = caption
        self.header = [header[j] for j in kept]
        self.rows = [[row[j] for j in kept] for row in cells]
        self.text_columns = sum(j < text_columns for j in kept)

    def to_text(
        self, width: int = TEXT_WIDTH, colour: bool = False, encoding: str = "utf-8"
    ) -> str:
        """Aligned columns that wrap at `width`, in characters that `encoding` can hold."""
        import rich.box
        import rich.console
        import rich.table
        import rich.text

        def plain(words: str, style: str = "") -> rich.text.Text:
            encoded = printable(words.replace("\n", " ")).encode(encoding, "backslashreplace")
            return rich.text.Text(encoded.decode(encoding), style)

        # A narrow terminal gets one space between columns instead of two.
        padding = 0, 1 if width >= TEXT_WIDTH else 0, 0, 0
        table = rich.table.Table(
            box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding
        )
        for index, title in enumerate(self.header):
            is_text = index < self.text_columns
            table.add_column(plain(title), justify="left" if is_text else "right", overflow="fold")
        for row in self.rows:
            table.add_row(*(plain(cell.words, TERMINAL_STYLES[cell.tone]) for cell in row))
        console = rich.console.Console(
            file=io.TextIOWrapper(io.BytesIO(), encoding),
            width=width,
            color_system="standard" if colour else None,
            force_jupyter=False,
        )
        with console.capture() as capture:
            if self.caption:
                console.print(plain(self.caption, "bold"))
            console.print(table)
        return "\n".join(line.rstrip() for line in capture.get().splitlines())

    def to_html(self) -> str:
        """A <table> without the caption. A cell's classes are its tone, and n if it is a number."""

        def line(cells: Sequence[Text], tag: str) -> str:
            parts = []
            for index, cell in enumerate(cells):
                classes = cell.tone if index < self.text_columns else f"n {cell.tone}".strip()
                attribute = f' class="{classes}"' if classes else ""
                parts.append(f"<{tag}{attribute}>{html.escape(printable(cell.words))}</{tag}>")
            return f"<tr>{''.join(parts)}</tr>"

        head = line([Text(title) for title in self.header], "th")
        body = "\n".join(line(row, "td") for row in self.rows)
        return f"<table><thead>{head}</thead>\n<tbody>{body}</tbody></table>"

    def to_markdown(self, most_rows: int | None = None) -> str:
        """A pipe table of the first `most_rows` rows, without the caption."""
        header = [markdown_text(title) for title in self.header]
        rule = ["---" if index < self.text_columns else "--:" for index in range(len(header))]
        body = [[markdown_text(cell.words) for cell in row] for row in self.rows[:most_rows]]
        return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])

    def to_latex(self) -> str:
        """A tabular for the booktabs package, with the caption as a comment above it."""

        def line(cells: Sequence[str]) -> str:
            return " & ".join(map(latex_text, cells)) + r" \\"

        alignment = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        lines = [
            f"% {latex_text(self.caption)}",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            line(self.header),
            r"\midrule",
            *(line([cell.words for cell in row]) for row in self.rows),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def __str__(self) -> str:
        return self.to_text()
