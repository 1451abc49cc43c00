"""`qpsvm predict`"""

from __future__ import annotations

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpsvm.base.storage import atomic_write, check_destination, check_replaceable
from qpsvm.base.text import csv_cell
from qpsvm.cli.options import json_option, settings_options
from qpsvm.cli.printing import print_json, say, say_verbatim
from qpsvm.data.settings import Settings, Stage, names_in

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from qpsvm.models.model import Model, Predictions

_LONGEST_HEADER = 1 << 20  # characters; enough for thousands of classes


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data")
@settings_options("missing", *names_in(Stage.FILE))
@click.option("--out", metavar="FILE", help="Write predictions and decision values to a CSV file.")
@json_option
def predict(model_path: str, data: str, settings: Settings, out: str | None, as_json: bool) -> None:
    """Print one prediction for each row of DATA. MODEL is a model of qpsvm or of LIBSVM.

    A row that --missing drop leaves out gets an empty line.

    What was read, and the score if DATA has labels, go to standard error.
    """
    from qpsvm.models.model_file import load_model

    model = load_model(model_path)
    if out:
        check_destination(out, sources=[model_path, data])
        check_replaceable(out, "a file of predictions from qpsvm", _holds_predictions)
    predictions = model.predict_file(data, **settings.given)
    if out:
        _write_csv(out, model, predictions)
    note_status(model)
    if as_json:
        print_json(_document(model, predictions))
        return
    if not out:
        labels = _for_each_row(predictions, predictions.labels, gap="")
        lines = (str(label).replace("\n", "\\n") for label in labels)
        say_verbatim("\n".join(lines))
    say(predictions.dataset.describe(), err=not out)
    if text := str(predictions.score or ""):
        say(text[0].upper() + text[1:], err=not out)
    if out:
        say(f"Saved the predictions to {out}")


def note_status(model: Model) -> None:
    """Point out a model whose training fell short. Another tool's model claims nothing."""
    from qpsvm.models.model import UNVERIFIED

    if not model.certificate.ok and model.status != UNVERIFIED:
        say(f"Note: this model is not a verified optimum; its status is {model.status}.", err=True)


def _for_each_row(predictions: Predictions, values: NDArray[Any], gap: Any = None) -> list[Any]:
    """One entry for each row of the file, with `gap` where the row was dropped."""
    kept = predictions.dataset.kept
    assert kept is not None
    entries = iter(values.tolist())
    return [next(entries) if is_kept else gap for is_kept in kept.tolist()]


def _document(model: Model, predictions: Predictions) -> dict[str, Any]:
    probabilities = predictions.probabilities
    return {
        "n_rows": len(predictions.labels),
        "n_correct": predictions.n_correct,
        "accuracy": None,
        **(predictions.score.summary() if predictions.score else {}),
        "data": predictions.dataset.summary(),
        "classes": model.classes,
        "predictions": _for_each_row(predictions, predictions.labels),
        "decision_values": _for_each_row(predictions, predictions.decision_values),
        "probabilities": None
        if probabilities is None
        else _for_each_row(predictions, probabilities),
    }


def _write_csv(path: str, model: Model, predictions: Predictions) -> None:
    columns = {"prediction": predictions.labels}
    if predictions.decision_values.ndim == 1:
        columns["decision_value"] = predictions.decision_values
    by_class = {"decision_value": predictions.decision_values}
    if predictions.probabilities is not None:
        by_class["probability"] = predictions.probabilities
    for name, table in by_class.items():
        if table.ndim == 2 and model.classes is not None:
            headings = [f"{name}_{label}" for label in model.classes.tolist()]
            columns |= zip(headings, table.T, strict=True)
    cells = {name: _for_each_row(predictions, column) for name, column in columns.items()}
    cells["prediction"] = list(map(csv_cell, cells["prediction"]))
    with atomic_write(path) as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*cells.values(), strict=True))


def _holds_predictions(path: Path) -> bool:
    """Whether the file has the columns that `_write_csv` writes, and none of the user's own."""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        line = file.readline(_LONGEST_HEADER)
    if not line.startswith("prediction,decision_value"):
        return False
    headings = next(csv.reader([line]))
    return all(heading.startswith(("decision_value", "probability_")) for heading in headings[1:])
