"""`qpsvm verify`"""

import click

from qpsvm.base.errors import InputError
from qpsvm.cli.options import json_option, problem_options, refuse_for_qp, tol_option
from qpsvm.cli.printing import CHECK_FAILED, print_json, say, stop
from qpsvm.data.settings import Settings


@click.command()
@click.argument("data")
@problem_options
@click.option("--alpha", metavar="FILE", help="One alpha for each row, as text or .npy.")
@click.option("--b", type=float, help="With --alpha: the b of f(x) = w.x + b.  [default: the best]")
@click.option("--model", metavar="FILE", help="A model of qpsvm or of LIBSVM.")
@click.option(
    "--solution",
    metavar="FILE",
    help="For a QP: a file from qpsvm solve, an npz with x and any multipliers, or x as text.",
)
@tol_option
@json_option
def verify(
    data: str,
    settings: Settings,
    alpha: str | None,
    b: float | None,
    model: str | None,
    solution: str | None,
    tol: float,
    as_json: bool,
) -> None:
    """Check an answer to the problem on DATA against the KKT conditions and the duality gap.

    DATA is a data file, the word spambase or a QP file. A qpsvm model brings every problem option.
    A LIBSVM model brings its type and its kernel, but not its C, nu, epsilon or class weights.
    """
    from qpsvm.cli import checking
    from qpsvm.data.qp_files import is_qp_file
    from qpsvm.models.libsvm_model import is_libsvm_model

    files = [path for path in (alpha, model, solution) if path is not None]
    if len(files) != 1 or (b is not None and alpha is None):
        raise InputError(
            "Give either --alpha FILE, with --b if you have it, or --model FILE; or, for a QP, "
            "--solution FILE."
        )
    if is_qp_file(data):
        refuse_for_qp(data, settings.given if alpha is None else [*settings.given, "alpha"])
        checked = checking.check_qp(data, files[0], tol)
    elif alpha is not None:
        checked = checking.check_alpha(data, settings, alpha, b, tol)
    elif model is None:
        raise InputError(f"--solution is for a QP file, which {data} is not. Give --model.")
    elif is_libsvm_model(model):
        checked = checking.check_libsvm_model(data, settings, model, tol)
    else:
        checked = checking.check_qpsvm_model(data, settings, model, tol)
    if as_json:
        print_json(checking.certificate_facts(checked.certificate) | checked.facts)
    else:
        say(f"{checked.heading}\n{checked.certificate}")
    if not checked.certificate.ok:
        stop(CHECK_FAILED)
