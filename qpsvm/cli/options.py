"""The options that several commands share. The problem options derive from `SETTINGS`."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from qpsvm.base.errors import InputError
from qpsvm.cli.printing import flag
from qpsvm.data.settings import SETTINGS, Setting, Settings

Command: TypeAlias = Callable[..., Any]

tol_option = click.option(
    "--tol", default=1e-8, show_default=True, help="The relative gap that counts as optimal."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document and nothing else."
)


def value_from_text(setting: Setting, text: str) -> Any:
    """Read one word of the command line. `Settings` reports a word that cannot be read."""
    try:
        return setting.values.from_text(text)
    except ValueError:
        return text


def setting_option(setting: Setting) -> Callable[[Command], Command]:
    """The option for one setting. Its value is text, and None or () if it is not given."""
    values = setting.values
    default = "" if setting.default in (None, ()) else f"  [default: {setting.default}]"
    return click.option(
        flag(setting.name),
        setting.name,
        multiple=values.repeated,
        metavar=values.metavar,
        help=setting.help + default,
    )


def settings_options(*names: str) -> Callable[[Command], Command]:
    """Add an option for each of these settings. The command receives `settings: Settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**arguments: Any) -> Any:
            given = {}
            for name in names:
                value = arguments.pop(name)
                if isinstance(value, str):
                    given[name] = value_from_text(SETTINGS[name], value)
                elif value not in (None, ()):
                    given[name] = value
            return command(settings=Settings(**given), **arguments)

        decorated: Command = gathered
        for name in reversed(names):
            decorated = setting_option(SETTINGS[name])(decorated)
        return decorated

    return decorate


problem_options = settings_options(*SETTINGS)


def check_settings_apply(settings: Settings) -> list[str]:
    """Return a note on each setting that has no effect. Refuse one that points to a slip.

    `--gamma 0.1` without `--kernel` most likely means that the kernel was forgotten.
    """
    notes = []
    for name in settings.unused():
        needs = SETTINGS[name].needs
        assert needs is not None
        unused = f"`{name}` has no effect on the {settings[needs[0]]} {needs[0]}"
        if needs[0] not in settings.given:
            raise InputError(f"{unused}. Choose another with `{needs[0]}`, or leave `{name}` out.")
        notes.append(f"Note: {unused}.")
    return notes
