"""What the commands print, and how they end."""

import sys
from typing import Any, NoReturn

import click

from qpsvm.base.text import printable, strict_json

CHECK_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def say(text: object, *, err: bool = False) -> None:
    """Print text that may hold a user's names and labels."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(printable(str(text)).encode(encoding, "backslashreplace").decode(encoding), err=err)


def print_json(document: Any) -> None:
    click.echo(strict_json(document))


def accuracy_line(name: str, n_correct: int, n_rows: int) -> str:
    return f"{name}: {100 * n_correct / n_rows:.5g}% ({n_correct}/{n_rows})"


def stop(status: int, message: str = "") -> NoReturn:
    if message:
        say(message, err=True)
    raise click.exceptions.Exit(status)
