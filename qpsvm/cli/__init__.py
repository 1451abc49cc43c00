"""The `qpsvm` command. Each subcommand is the function of its name in the module of its name."""

import importlib
from typing import Any

import click

from qpsvm.base.errors import InputError
from qpsvm.cli.printing import BAD_INPUT, INTERRUPTED, stop

# The summaries stand here so that `qpsvm --help` imports none of the commands.
_COMMANDS = {
    "compare": "Solve one problem with several backends, and check that they agree.",
    "run": "Run an experiment file and write its report.",
    "solve": "Train an SVM or solve a QP, and save the answer with its certificate.",
    "tune": "Choose an SVM's parameters by cross-validation, and save the best model.",
    "predict": "Predict the rows of a data file with a saved model.",
    "verify": "Check any solver's answer against the KKT conditions.",
    "export": "Write a model as ONNX or in LIBSVM's format.",
    "backends": "List the backends and what each supports.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command = getattr(importlib.import_module(f"qpsvm.cli.{cmd_name}"), cmd_name)
        # printing.with_flags needs these after the command's own context has closed.
        ctx.meta["flags"] = {name for parameter in command.params for name in parameter.opts}
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            stop(BAD_INPUT, f"Error: {error}")
        except BrokenPipeError:  # as in `qpsvm predict ... | head`; click ends quietly
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            remedy = "Check the path, its permissions and the free space."
            stop(BAD_INPUT, f"Error: {place}{error.strerror or error}. {remedy}")
        except MemoryError:
            stop(BAD_INPUT, "Error: there is not enough memory. Use fewer rows (--n).")
        except KeyboardInterrupt as interrupt:
            stop(INTERRUPTED, f"Interrupted. {interrupt}".strip())


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 success, 1 a check failed, 2 bad input.",
)
@click.version_option(package_name="qpsvm", prog_name="qpsvm")
def main() -> None:
    """Solve and compare SVMs and convex quadratic programmes, with a proof for every answer."""
