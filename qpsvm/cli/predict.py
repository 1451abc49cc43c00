"""`qpsvm predict`"""

import csv

import click

from qpsvm.base.storage import atomic_write, check_destination
from qpsvm.base.text import csv_cell
from qpsvm.cli.options import json_option
from qpsvm.cli.printing import accuracy_line, print_json, say


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@click.option("--out", metavar="FILE", help="Write labels and decision values to a CSV file.")
@json_option
def predict(model_path: str, data: str, out: str | None, as_json: bool) -> None:
    """Print one predicted label for each row of DATA.

    What was read, and the accuracy if DATA has labels, go to standard error.
    """
    from qpsvm.models.model_file import load_model

    model = load_model(model_path)
    if out:
        check_destination(out, sources=[model_path, data])
    predictions = model.predict_file(data)
    labels = predictions.labels.tolist()
    if out:
        with atomic_write(out) as file:
            writer = csv.writer(file)
            writer.writerow(["prediction", "decision_value"])
            values = predictions.decision_values.tolist()
            writer.writerows(zip(map(csv_cell, labels), values, strict=True))
    if not model.certificate.ok:
        say(f"Note: this model is not a verified optimum; its status is {model.status}.", err=True)
    if as_json:
        print_json(
            {
                "n_rows": len(labels),
                "n_correct": predictions.n_correct,
                "accuracy": predictions.accuracy,
                "data": predictions.dataset.summary(),
                "predictions": labels,
                "decision_values": predictions.decision_values,
            }
        )
        return
    if not out:
        say("\n".join(str(label).replace("\n", "\\n") for label in labels))
    say(predictions.dataset.describe(), err=not out)
    if predictions.n_correct is not None:
        say(accuracy_line("Accuracy", predictions.n_correct, len(labels)), err=not out)
    if out:
        say(f"Saved the predictions to {out}")
