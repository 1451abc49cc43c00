"""The experiment file: its keys, their defaults, and the messages for a bad one."""

import difflib
import itertools
import tomllib
from collections.abc import Callable, Iterable, Iterator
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
    create_model,
)

from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance
from qpsvm.data.settings import SETTINGS, Setting, Stage, names_in

Item = TypeVar("Item")
READING_KEYS = [*names_in(Stage.READING), *names_in(Stage.FILE)]
# In the order in which they make up the title of a problem.
GRID_KEYS = [*names_in(Stage.PREPARING), *names_in(Stage.MODEL), *names_in(Stage.KERNEL), "missing"]
_MOST_LEVELS = 20  # far below Python's recursion limit, which a message about a value could reach


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


OneOrMore = Annotated[list[Item], Field(min_length=1), BeforeValidator(_as_list)]
Text = Annotated[str, Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Tolerance = Annotated[float, AfterValidator(as_tolerance)]


def _value_of(setting: Setting) -> Any:
    return Annotated[Any, AfterValidator(setting.checked)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    def given(self, keys: Iterable[str]) -> dict[str, Any]:
        """The values of those keys that the file sets."""
        return {key: getattr(self, key) for key in keys if key in self.model_fields_set}


def _table_with(fields: dict[str, Any]) -> Any:
    return create_model("Settings", __base__=_Table, **fields)


_ReadingSettings = _table_with(
    {key: (_value_of(SETTINGS[key]), SETTINGS[key].default) for key in READING_KEYS}
)
_GridSettings = _table_with(
    {
        key: (OneOrMore[_value_of(SETTINGS[key])], [SETTINGS[key].default])  # type: ignore[misc]
        for key in GRID_KEYS
    }
)


class Data(_ReadingSettings):  # type: ignore[misc, valid-type]
    """A data set and how to read it, or one or more QP files."""

    path: Text
    name: Text | None = None
    credit: str = ""
    optional: bool = False  # if it is not found, go on without it


class Contestant(_Table):
    """A backend with its settings. One backend can stand twice, under two labels."""

    name: Text
    label: Text | None = None
    options: dict[str, JsonValue] = {}
    presolve: bool | None = None  # over the experiment's
    polish: bool | None = None  # over the experiment's
    tol: Tolerance | None = None  # over the grid's

    @property
    def shown(self) -> str:
        return self.label or self.name

    def variants(self) -> Iterator["Contestant"]:
        """One contestant for each combination of the options that are given as lists."""
        axes = {key: _as_list(value) for key, value in self.options.items()}
        for values in itertools.product(*axes.values()):
            options = dict(zip(axes, values, strict=True))
            varied = [f"{key}={value}" for key, value in options.items() if len(axes[key]) > 1]
            label = " ".join([self.shown, *varied])
            yield self.model_copy(update={"label": label, "options": options})


class Grid(_GridSettings):  # type: ignore[misc, valid-type]
    """Every combination of these values. `data` and `backends` choose among the file's, by name."""

    data: OneOrMore[str] | None = None
    backends: OneOrMore[str] | None = None
    tol: OneOrMore[Tolerance] = Field([1e-8])


class Experiment(_Table):
    description: str = ""
    data: OneOrMore[Annotated[Data, _short_for("path")]] = Field("spambase", validate_default=True)
    backends: OneOrMore[Annotated[Contestant, _short_for("name")]] | None = None
    grid: OneOrMore[Grid] = Field({}, validate_default=True)
    ladder: bool = True  # run each backend at a series of its own tolerances
    presolve: bool = False
    polish: bool = False
    time_limit: Positive = 300.0  # seconds for one solve
    memory_limit: Positive | None = None  # MB for one solve
    repeats: Count = 1
    threads: Count | None = None
    traces: Annotated[int, Field(ge=0)] = 3  # problems on which gap against time is drawn
    agreement_tol: Tolerance | None = None  # None: it follows tol
    skip_impractical: bool = False
    figure: Literal["profile", "gap", "time", "own-gaps", "penalty"] | None = None  # the first one


def read_experiment(path: Path) -> Experiment:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:  # bad syntax, bad bytes, or an integer of thousands of digits
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Mend it there.") from None
    except RecursionError:
        raise InputError(f"{path} nests its lists or tables too deeply. Mend it there.") from None
    return parse_experiment(document, lambda keys: f"{path}: {key_path(keys, document)}")


def parse_experiment(
    document: dict[str, Any], place: Callable[[tuple[Any, ...]], str]
) -> Experiment:
    """Check a document. `place` words the keys that lead to a fault."""
    if keys := _too_deep(document):
        raise InputError(f"{place(keys[:1])}: its lists or tables are nested too deeply.")
    try:
        return Experiment.model_validate(document)
    except ValidationError as error:
        faults = (f"{place(fault['loc'])}: {_explained(fault)}" for fault in error.errors())
        raise InputError("\n".join(dict.fromkeys(faults))) from None


def _too_deep(value: Any, keys: tuple[Any, ...] = ()) -> tuple[Any, ...]:
    """The keys of a value that lies deeper than any experiment needs, if there is one."""
    if len(keys) > _MOST_LEVELS:
        return keys
    if not isinstance(value, dict | list):
        return ()
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return next(filter(None, (_too_deep(item, (*keys, key)) for key, item in items)), ())


def key_path(keys: tuple[Any, ...], document: Any) -> str:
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
