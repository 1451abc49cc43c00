"""Write a model in a format that can be served without qpsvm."""

from pathlib import Path
from typing import Any

from qpsvm.base.errors import InputError
from qpsvm.base.storage import FilePath
from qpsvm.models.conversion import as_model
from qpsvm.models.libsvm_export import write_libsvm
from qpsvm.models.onnx_export import write_onnx


def export_model(
    model: Any,
    path: FilePath,
    *,
    input_type: str | None = None,
    range_file: FilePath | None = None,
) -> list[str]:
    """Write a trained SVM as an ONNX graph, or as a LIBSVM model file.

    Parameters
    ----------
    model : Model, Solution or fitted estimator
        Anything that `save_model` takes.
    path : str or path
        Its suffix, ".onnx" or ".libsvm", chooses the format. A file of another kind is never
        replaced.
    input_type : "float64" (the default) or "float32"
        The type of the ONNX graph's input. The graph computes in float64 either way.
    range_file : str or path, optional
        LIBSVM's format has no place for a scaling. It is folded into a linear model, and for any
        other kernel must be written to this file, which `svm-scale -r` reads.

    Returns
    -------
    list of str
        What whoever serves the model needs to know, such as the numbers given to text labels.

    Examples
    --------
    >>> import qpsvm
    >>> qpsvm.export_model(qpsvm.SVC().fit([[0], [1]], ["no", "yes"]), "answers.libsvm")
    ["LIBSVM's labels are whole numbers: 0 stands for 'no', 1 for 'yes'."]
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".onnx", ".libsvm"):
        raise InputError(f"The name {path} must end in .onnx or .libsvm, which sets the format.")
    model = as_model(model)
    if suffix == ".onnx":
        if range_file is not None:
            raise InputError("An ONNX graph has the scaling inside. Leave `range_file` out.")
        notes = write_onnx(model, path, input_type or "float64")
    else:
        if input_type is not None:
            raise InputError("LIBSVM reads its input as text. Leave `input_type` out.")
        notes = write_libsvm(model, path, range_file)
    if names := model.schema.feature_names:
        notes.append(f"The features, in order: {', '.join(names)}.")
    return notes
