"""What qpsvm raises and warns. A poor outcome is a status; only bad input is an error.

A message or a note names a Python argument in backticks, as in "Choose another with `label`" or
"Give `missing='drop'`". The command line shows those that are its options as flags.
"""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause, the place and the remedy."""


class DamagedFileError(InputError):
    """A file is not of the kind that was expected, or has changed since qpsvm wrote it."""


class InfeasibleError(InputError):
    """An estimator was asked for a hard margin that is proved not to exist."""


class NoModelError(RuntimeError):
    """A prediction was asked of a solve that was infeasible or failed."""


class NotOptimalWarning(UserWarning):
    """A solve ended without a verified optimum."""


def argument(name: str, value: object) -> str:
    """Write an argument with its value, in the form that the command line can show as a flag."""
    return f"`{name}={value!r}`"


def how_to_install(extra: str) -> str:
    return f'In the qpsvm folder, run: pip install ".[{extra}]"'


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, which cannot be imported ({error}). {how_to_install(extra)}"
        ) from error
