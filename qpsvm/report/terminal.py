"""Blocks and progress on a terminal."""

import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import rich.box
import rich.progress
import rich.table
import rich.text
from rich.console import Console

from qpsvm.base.text import printable
from qpsvm.report.blocks import Block, Table, Text

_WIDTH = 100
_STYLES = {"": "", "good": "green", "odd": "yellow", "bad": "red"}


def show(blocks: Iterable[Block]) -> None:
    console = Console(width=None if sys.stdout.isatty() else _WIDTH)
    console.width = min(console.width, _WIDTH)

    def plain(words: str, style: str = "") -> rich.text.Text:
        encoded = printable(words).encode(console.encoding, "backslashreplace")
        return rich.text.Text(encoded.decode(console.encoding), style)

    for block in blocks:
        if isinstance(block, Text):
            lines = textwrap.fill(block.words, console.width, break_on_hyphens=False)
            console.print(plain(lines, _STYLES[block.tone]))
        elif isinstance(block, Table) and block.rows:
            padding = 0, int(console.width == _WIDTH), 0, 0  # Without it, 80 columns are enough.
            table = rich.table.Table(
                box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding
            )
            for index, title in enumerate(block.header):
                left = index < block.text_columns
                table.add_column(plain(title), justify="left" if left else "right", overflow="fold")
            for row in block.rows:
                table.add_row(*(plain(cell.words, _STYLES[cell.tone]) for cell in row))
            console.print()
            if block.caption:
                console.print(plain(block.caption, "bold"))
            console.print(table)


@contextmanager
def progress() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes how many solves are done, and how many are left."""
    bar = rich.progress.Progress(
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        "solves in",
        rich.progress.TimeElapsedColumn(),
        "- time left",
        rich.progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        transient=True,
        refresh_per_second=2,  # Drawing takes a core from the solve that is being timed.
        speed_estimate_period=3600,
    )
    with bar:
        task = bar.add_task("", total=None)
        yield lambda done, left: bar.update(task, completed=done, total=done + left)
