"""Phrases that the messages and descriptions share."""

from collections.abc import Sequence


def listing(items: Sequence[object], limit: int = 8) -> str:
    shown = ", ".join(str(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def quote(text: str, limit: int = 50) -> str:
    return repr(text if len(text) <= limit else text[:limit] + "...")
