"""Blocks and progress on a terminal."""

import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import rich.progress
import rich.text
from rich.console import Console

from qpsvm.base.tables import TERMINAL_STYLES, TEXT_WIDTH, Table, Text
from qpsvm.base.text import printable
from qpsvm.report.blocks import Block


def show(blocks: Iterable[Block]) -> None:
    console = Console(width=None if sys.stdout.isatty() else TEXT_WIDTH)
    width, encoding = min(console.width, TEXT_WIDTH), console.encoding
    for block in blocks:
        if isinstance(block, Text):
            words = printable(block.words).encode(encoding, "backslashreplace").decode(encoding)
            lines = textwrap.fill(words, width, break_on_hyphens=False)
            console.print(rich.text.Text(lines, TERMINAL_STYLES[block.tone]))
        elif isinstance(block, Table) and block.rows:
            console.print()
            console.print(rich.text.Text.from_ansi(block.to_text(width, True, encoding)))


@contextmanager
def progress() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes how many runs are done, and how many there are."""
    bar = rich.progress.Progress(
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        "runs in",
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
        yield lambda done, total: bar.update(task, completed=done, total=total)
