"""The experiment file: its keys, their defaults, and the messages for a bad one."""

import difflib
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
)

from qpsvm.backends.registry import get_backend
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance
from qpsvm.comparison import STANDARD_BACKENDS
from qpsvm.kernels import RBF

Item = TypeVar("Item")


def _checked_by(check: Callable[[Any], object]) -> AfterValidator:
    def validate(value: Any) -> Any:
        check(value)
        return value

    return AfterValidator(validate)


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


_AS_LIST = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
OneOrMore = Annotated[list[Item], Field(min_length=1), _AS_LIST]
Text = Annotated[str, Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Tolerance = Annotated[float, _checked_by(as_tolerance)]
Rows = Annotated[int | None, Field(ge=2), BeforeValidator(lambda n: None if n == "all" else n)]
Column = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Data(_Table):
    """A data set, and how to read it."""

    path: Text
    name: Text | None = None
    label: Column | None = None
    positive: Annotated[str, BeforeValidator(str)] | None = None
    drop: Annotated[list[Column], _AS_LIST] = []
    credit: str = ""
    optional: bool = False  # if it is not found, go on without it


class Contestant(_Table):
    """A backend with its settings. One backend can stand twice, under two labels."""

    name: Annotated[str, _checked_by(get_backend)]
    label: Text | None = None
    options: dict[str, JsonValue] = {}
    polish: bool = True
    tol: Tolerance | None = None  # over the grid's

    @property
    def shown(self) -> str:
        return self.label or self.name


class Grid(_Table):
    """Every combination of these values. `data` and `backends` choose among the file's, by name."""

    data: OneOrMore[str] | None = None
    backends: OneOrMore[str] | None = None
    n: OneOrMore[Rows] = [None]
    seed: OneOrMore[Annotated[int, Field(ge=0)]] = [0]
    scale: OneOrMore[Literal["none", "standard", "log"]] = ["none"]
    kernel: OneOrMore[Literal["linear", "poly", "rbf"]] = ["linear"]
    gamma: OneOrMore[Annotated[Any, _checked_by(RBF)]] = ["scale"]
    degree: OneOrMore[Count] = [3]
    coef0: OneOrMore[Annotated[float, Field(ge=0, allow_inf_nan=False)]] = [0.0]
    C: OneOrMore[Positive] = [1.0]
    tol: OneOrMore[Tolerance] = [1e-8]


class Experiment(_Table):
    description: str = ""
    data: OneOrMore[Annotated[Data, _short_for("path")]] = Field("spambase", validate_default=True)
    backends: OneOrMore[Annotated[Contestant, _short_for("name")]] = Field(
        list(STANDARD_BACKENDS), validate_default=True
    )
    grid: OneOrMore[Grid] = Field({}, validate_default=True)
    time_limit: Positive = 300.0  # seconds for one solve
    memory_limit: Positive | None = None  # MB for one solve
    repeats: Count = 1
    threads: Count | None = None
    traces: Annotated[int, Field(ge=0)] = 3  # problems on which gap against time is recorded
    agreement_tol: Tolerance = 1e-3
    skip_impractical: bool = False


def read_experiment(path: Path) -> Experiment:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Mend it there.") from None
    return parse_experiment(document, lambda keys: f"{path}: {_key_path(keys, document)}")


def parse_experiment(
    document: dict[str, Any], place: Callable[[tuple[Any, ...]], str]
) -> Experiment:
    """Check a document. `place` words the keys that lead to a fault."""
    try:
        experiment = Experiment.model_validate(document)
    except ValidationError as error:
        faults = (f"{place(fault['loc'])}: {_explained(fault)}" for fault in error.errors())
        raise InputError("\n".join(dict.fromkeys(faults))) from None
    labels = [contestant.shown for contestant in experiment.backends]
    for index, label in enumerate(labels):
        if label in labels[:index]:
            raise InputError(
                f"{place(('backends', index))}: {label!r} stands twice. Name it once, or give "
                "each a label of its own in an experiment file."
            )
    return experiment


def _key_path(keys: tuple[Any, ...], document: Any) -> str:
    """As in `grid (item 2), C (item 1)`. A value that was not written as a list has no number."""
    parts: list[str] = []
    for key in keys:
        if isinstance(key, int) and isinstance(document, list):
            parts[-1] += f" (item {key + 1})"
            document = document[key]
        elif isinstance(key, str) and isinstance(document, dict):
            parts.append(key)
            document = document.get(key)
    return ", ".join(parts)


def _explained(fault: Any) -> str:
    match fault["type"], fault["loc"]:
        case "extra_forbidden", (*outer, key):
            tables: dict[str, type[_Table]] = {"data": Data, "backends": Contestant, "grid": Grid}
            return _unknown_key(key, tables[outer[0]] if outer else Experiment)
        case "value_error", _:
            return str(fault["ctx"]["error"])
        case "missing", _:
            return "this key is missing. Add it."
        case "too_short", _:
            return "the list is empty. Give a value, or leave the key out."
        case "model_type", _:
            return f"this should be a table, not {fault['input']!r}."
    return f"{fault['msg'].replace('Input', 'this', 1)}, not {fault['input']!r}."


def _unknown_key(key: str, table: type[_Table]) -> str:
    if table is Experiment and key in Grid.model_fields:
        return "this key belongs under [grid]."
    if table is not Experiment and key in Experiment.model_fields:
        return "this key belongs at the top of the file, above the first [table]."
    known = {name.lower(): name for name in table.model_fields}
    close = difflib.get_close_matches(key.lower(), known, n=1)
    guess = f" Did you mean {known[close[0]]}?" if close else ""
    return f"unknown key.{guess} The keys here are: {', '.join(known.values())}."
