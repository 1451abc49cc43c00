"""What the commands print, and how they end."""

import ast
import re
import shlex
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

import click

from qpsvm.base.text import printable, strict_json

CHECK_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
_ARGUMENT = re.compile(r"`(\w+)(?:=([^`]+))?`")
_TYPE_FOR_TARGET = {"classes": "c-svc", "numbers": "epsilon-svr", "none": "one-class"}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def with_flags(text: str) -> str:
    """Show the Python arguments in a message of the library as the running command's flags."""
    context = click.get_current_context(silent=True)
    flags = context.meta.get("flags", ()) if context else ()

    def as_flag(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name == "target" and value:  # The reader's argument follows from the type of SVM.
            name, value = "type", _TYPE_FOR_TARGET.get(value.strip("'\""))
        if flag(name) not in flags:
            return match[0]
        return flag(name) if value is None else _flag_with_value(name, value)

    return _ARGUMENT.sub(as_flag, text)


def _flag_with_value(name: str, text: str) -> str:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):  # a placeholder, as in `label=COLUMN`
        return f"{flag(name)} {text}"
    if isinstance(value, bool):
        value = "yes" if value else "no"
    if isinstance(value, dict):
        value = [f"{key}={item}" for key, item in value.items()]
    items = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"{flag(name)} {shlex.quote(str(item))}" for item in items)


def say(text: object, *, err: bool = False) -> None:
    """Print a message of ours, which may hold a user's names and labels."""
    say_verbatim(with_flags(str(text)), err=err)


def say_verbatim(text: str, *, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(printable(text).encode(encoding, "backslashreplace").decode(encoding), err=err)


def print_json(document: Any) -> None:
    click.echo(strict_json(document))


def spinner(activity: str) -> AbstractContextManager[Any]:
    """Show on a terminal that work is going on."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True).status(activity)


def stop(status: int, message: str = "") -> NoReturn:
    if message:
        say(message, err=True)
    raise click.exceptions.Exit(status)
