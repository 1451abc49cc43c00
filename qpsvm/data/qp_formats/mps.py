"""QPS and MPS files, which HiGHS parses. Whatever it would skip or misread is refused."""

import io
import re
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import highspy
import numpy as np
import scipy.sparse as sp

from qpsvm.base.errors import InputError
from qpsvm.qp.conversion import from_ranges
from qpsvm.qp.problem import QP, Names

_SMALLEST_ENTRY = 1e-12  # HiGHS drops smaller entries of a matrix, and takes no lower setting.
_DROPPED = "|value"  # Its warning counts the "|value|" or "|values|" that it dropped.
# What HiGHS warns of without having changed the problem. Crossed bounds are refused later, by name.
_HARMLESS = (_DROPPED, "under development", "with spaces", "inconsistent bounds")
# HiGHS takes a line of data that begins with one of these words for the start of a section.
_KEYWORD_AS_NAME = re.compile(
    r"^[ \t]+(NAME|OBJSENSE|QSECTION|QCMATRIX|CSECTION|SETS|SOS)[ \t]+\S+[ \t]+[-+.\d]",
    re.MULTILINE | re.IGNORECASE,
)


class _Parsed(NamedTuple):
    model: Any
    complaints: list[str]
    dropped_entries: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.model.lp_.num_row_, self.model.lp_.num_col_


def parse(content: bytes) -> QP:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
    if not re.search(r"^\s*ENDATA\s*$", text, re.MULTILINE | re.IGNORECASE):
        raise InputError("It has no line ENDATA, so it is cut short or is not a QPS or MPS file.")
    # HiGHS would minimise a file that says OBJSENSE MAXIMIZE on one line.
    text = re.sub(r"(?im)^OBJSENSE[ \t]+(?=M)", "OBJSENSE\n    ", text)
    text, true_names = _without_keywords_as_names(text)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "problem.mps")  # HiGHS chooses its parser by the suffix.
        file.write_text(text + "\n", "utf-8")
        parsed = _parsed(file, free_format=True)
        if parsed.complaints and parsed.model.lp_.num_col_:
            # In free format, the numeric names of a fixed-format file can pass for values.
            fixed = _parsed(file, free_format=False)
            if not fixed.complaints and fixed.shape == parsed.shape:
                parsed = fixed
    if parsed.complaints:
        raise InputError(f"It is not a valid QPS or MPS file. HiGHS says: {parsed.complaints[0]}")
    if parsed.dropped_entries:
        message = f"HiGHS's reader has left out the matrix entries below {_SMALLEST_ENTRY:g}."
        warnings.warn(message, stacklevel=3)
    if not parsed.model.lp_.num_col_:
        raise InputError("It has no variables: its COLUMNS section is missing or empty.")
    qp = _as_qp(parsed.model, true_names)
    _refuse_undeclared(qp, text)
    return qp


def _refuse_undeclared(qp: QP, text: str) -> None:
    """HiGHS makes a new variable of a misspelt name in BOUNDS, and the true one loses its bound."""
    unused = (qp.q == 0) & (qp.P.getnnz(0) + qp.A.getnnz(0) + qp.G.getnnz(0) == 0)
    if unused.any():
        declared = set(re.split(r"(?im)^BOUNDS\s*$", text)[0].split())
        for name in (qp.names.variable(j) for j in np.flatnonzero(unused)):
            if name.split()[0] not in declared:
                raise InputError(f"BOUNDS names the variable {name}, which COLUMNS does not.")


def _without_keywords_as_names(text: str) -> tuple[str, dict[str, str]]:
    """Give such names a stand-in of the same length, and return what each stand-in means."""
    true_names = {f"{name[:-1]}\\": name for name in set(_KEYWORD_AS_NAME.findall(text))}
    for stand_in, name in true_names.items():
        text = re.sub(rf"(?<=[ \t]){name}(?=\s)", re.escape(stand_in), text)
    return text, true_names


def _parsed(file: Path, free_format: bool) -> _Parsed:
    log = file.with_name(f"free-{free_format}.log")
    highs = highspy.Highs()
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("log_file", str(log))
    highs.setOptionValue("mps_parser_type_free", free_format)
    highs.setOptionValue("small_matrix_value", _SMALLEST_ENTRY)
    highs.setOptionValue("large_matrix_value", np.inf)
    status = highs.readModel(str(file))
    highs.setOptionValue("log_file", "")  # This closes the log.
    said = log.read_text("utf-8", errors="replace").replace(str(file), "the file")
    lines = re.findall(r"^(?:WARNING|ERROR):\s*(.*)", said, re.MULTILINE)
    complaints = [line for line in lines if not any(words in line for words in _HARMLESS)]
    if status == highspy.HighsStatus.kError:
        complaints.append("it cannot be parsed")
    return _Parsed(highs.getModel(), complaints, _DROPPED in said)


def _as_qp(model: Any, true_names: dict[str, str]) -> QP:
    lp, n = model.lp_, model.lp_.num_col_
    variables = tuple(true_names.get(name, name) for name in lp.col_names_)
    names = Names(variables, (), tuple(true_names.get(name, name) for name in lp.row_names_))
    for j, kind in enumerate(lp.integrality_):
        if kind != highspy.HighsVarType.kContinuous:
            raise InputError(
                f"The variable {names.variable(j)} is integer or semi-continuous. Only problems "
                "whose variables are all continuous are QPs."
            )
    sign = -1 if lp.sense_ == highspy.ObjSense.kMaximize else 1
    P = None
    if model.hessian_.dim_:
        lower = _csc(model.hessian_, (n, n))
        P = sign * (lower + sp.tril(lower, -1).T)
    return from_ranges(
        P,
        sign * np.array(lp.col_cost_),
        _csc(lp.a_matrix_, (lp.num_row_, n)),
        np.array(lp.row_lower_),
        np.array(lp.row_upper_),
        names,
        lb=lp.col_lower_,
        ub=lp.col_upper_,
        constant=sign * lp.offset_,
        maximise=sign < 0,
    )


def _csc(matrix: Any, shape: tuple[int, int]) -> sp.csc_matrix:
    return sp.csc_matrix((matrix.value_, matrix.index_, matrix.start_), shape, dtype=float)
