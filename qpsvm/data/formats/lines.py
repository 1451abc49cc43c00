"""Walking through a text without copying all of it."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def lines(text: str) -> Iterator[str]:
    return (match.group() for match in _LINE.finditer(text))


def content_lines(text: str, comment: str) -> Iterator[tuple[int, str]]:
    """The number and the trimmed text of each line that is neither blank nor a comment."""
    for number, line in enumerate(map(str.strip, lines(text)), 1):
        if line and not line.startswith(comment):
            yield number, line


def line_finder(numbered: Callable[[], Iterable[tuple[int, object]]]) -> Callable[[int], str]:
    """From a row to "line N". Lines are counted only when a message needs one."""
    return lambda row: f"line {next(islice(numbered(), row, None))[0]}"
