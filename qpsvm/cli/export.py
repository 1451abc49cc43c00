"""`qpsvm export`"""

import click

from qpsvm.cli.options import json_option
from qpsvm.cli.printing import print_json, say


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--out", required=True, metavar="FILE", help="A name ending in .onnx or .libsvm.")
@click.option(
    "--input-type",
    type=click.Choice(["float64", "float32"]),
    help="For ONNX: the type of the input.  [default: float64]",
)
@click.option("--range-file", metavar="FILE", help="For LIBSVM: the scaling, for svm-scale -r.")
@json_option
def export(
    model_path: str, out: str, input_type: str | None, range_file: str | None, as_json: bool
) -> None:
    """Write MODEL as an ONNX graph or a LIBSVM model, so that it can be served without qpsvm."""
    from qpsvm.base.storage import check_destination
    from qpsvm.cli.predict import note_status
    from qpsvm.models.export import export_model
    from qpsvm.models.model_file import load_model

    model = load_model(model_path)
    check_destination(out, sources=[model_path])
    notes = export_model(model, out, input_type=input_type, range_file=range_file)
    note_status(model)
    if as_json:
        print_json({"out": out, "range_file": range_file, "notes": notes})
    else:
        say("\n".join([*notes, f"Exported the model to {out}"]))
