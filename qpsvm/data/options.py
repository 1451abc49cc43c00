"""The options that overrule what a reader would guess about a file."""

import codecs
from dataclasses import dataclass

from qpsvm.base.errors import InputError, argument

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class FileOptions:
    """What is known about a file. None leaves a point to the reader.

    `qpsvm.read_data` describes the fields. A format ignores those that do not concern it.
    """

    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    first_index: int | None = None
    sheet: str | int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.header is not None and not (isinstance(self.header, int) and self.header >= 0):
            raise _refusal("header", self.header, "True, False or a line number from 1")
        if self.separator is not None:
            separator = _SEPARATOR_WORDS.get(self.separator, str(self.separator))
            if len(separator) != 1 or not separator.isascii() or separator in "\"'\n\r\0":
                raise _refusal("separator", self.separator, "one ASCII character, tab or space")
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise _refusal("decimal", self.decimal, "a point or a comma")
        if self.first_index not in (None, 0, 1):
            raise _refusal("first_index", self.first_index, "0 or 1")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
            except (LookupError, TypeError):
                raise _refusal("encoding", self.encoding, "a name such as cp1251") from None


def _refusal(name: str, value: object, allowed: str) -> InputError:
    return InputError(f"{argument(name, value)} is not allowed. Give {allowed}.")
