"""The options that several commands share. The problem options derive from `SETTINGS`."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeAlias

import click

from qpsvm.base.errors import InputError
from qpsvm.cli.printing import flag, say
from qpsvm.data.settings import SETTINGS, Setting, Settings

Command: TypeAlias = Callable[..., Any]

tol_option = click.option(
    "--tol", default=1e-8, show_default=True, help="The relative gap that counts as optimal."
)
backend_option = click.option(
    "--backend", default="auto", show_default=True, metavar="NAME", help="The solver."
)
model_out_option = click.option(
    "--out", metavar="FILE", help="Where to save.  [default: in qpsvm-out, named after DATA]"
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


def settings_options(*names: str, **defaults: Any) -> Callable[[Command], Command]:
    """Add an option for each of these settings. The command receives `settings: Settings`.

    `defaults` are those that the command applies in place of the usual ones, for its help to show.
    """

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
            setting = replace(SETTINGS[name], default=defaults.get(name, SETTINGS[name].default))
            decorated = setting_option(setting)(decorated)
        return decorated

    return decorate


problem_options = settings_options(*SETTINGS)


def check_settings_apply(settings: Settings) -> None:
    """Print a note on each setting that has no effect, and refuse one that points to a slip.

    `--gamma 0.1` without `--kernel` most likely means that the kernel was forgotten.
    """
    for name in settings.unused():
        needs = SETTINGS[name].needs
        assert needs is not None
        unused = f"`{name}` has no effect on the {settings[needs[0]]} {needs[0]}"
        if needs[0] not in settings.given:
            raise InputError(f"{unused}. Choose another with `{needs[0]}`, or leave `{name}` out.")
        say(f"Note: {unused}.", err=True)


def refuse_for_qp(data: str, given: Iterable[str]) -> None:
    """Refuse the options of an SVM where DATA is a QP file."""
    if names := ", ".join(f"`{name}`" for name in given):
        raise InputError(f"{data} holds a QP, which is solved as it stands. Leave out {names}.")
