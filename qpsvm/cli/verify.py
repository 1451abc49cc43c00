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
@click.option("--w", metavar="FILE", help="For the linear kernel: one w for each feature.")
@click.option("--b", type=float, help="The b of f(x) = w.x + b.  [default: the best]")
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
    w: str | None,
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

    files = [path for path in (alpha or w, model, solution) if path is not None]
    vectors = [name for name, path in (("alpha", alpha), ("w", w)) if path is not None]
    if len(files) != 1 or (b is not None and not vectors):
        raise InputError(
            "Give either --alpha FILE or --w FILE or both, with --b if you have it; or --model "
            "FILE; or, for a QP, --solution FILE."
        )
    if is_qp_file(data):
        refuse_for_qp(data, [*settings.given, *vectors])
        checked = checking.check_qp(data, files[0], tol)
    elif vectors:
        checked = checking.check_vectors(data, settings, alpha, w, b, tol)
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
