"""The one list of the settings that turn a data file into an SVM problem.

The command line's options, the keys of an experiment and `data.building` all derive from
`SETTINGS`. A new setting needs one entry here, named as the argument that it is passed to.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from numbers import Integral, Real
from typing import Any

from qpsvm.base.errors import InputError

CLASSIFIERS = ("c-svc", "nu-svc")
REGRESSORS = ("epsilon-svr", "nu-svr")
ONE_CLASS = "one-class"
# What each type of SVM needs a file's labels to be: the `target` of `read_data`.
TARGETS = (
    dict.fromkeys(CLASSIFIERS, "classes")
    | dict.fromkeys(REGRESSORS, "numbers")
    | {ONE_CLASS: "none"}
)


class Stage(Enum):
    """The step that a setting is passed to."""

    FILE = auto()  # FileOptions: these overrule what the reader would guess
    READING = auto()  # load_dataset
    PREPARING = auto()  # prepare
    KERNEL = auto()  # the kernel's class
    MODEL = auto()  # the problem's class


@dataclass(frozen=True)
class Values:
    """The values that a setting accepts."""

    description: str  # completes "it should be ..."
    accepts: Callable[[Any], bool]
    normalise: Callable[[Any], Any] = lambda value: value  # to a hashable value of one type
    from_text: Callable[[str], Any] = str  # reads one word of the command line
    metavar: str = "TEXT"
    repeated: bool = False  # a value is itself a list, and its option can be repeated


@dataclass(frozen=True)
class Setting:
    name: str
    stage: Stage
    default: Any
    values: Values
    help: str
    # It has an effect only if the setting named first has one of the values that follow.
    needs: tuple[str, tuple[str, ...]] | None = None

    def checked(self, value: Any) -> Any:
        """Return the value in its normal form, or raise an InputError that says what is allowed."""
        if value is None and self.default is None:
            return None
        if not self.values.accepts(value):
            raise InputError(f"this should be {self.values.description}, not {value!r}.")
        return self.values.normalise(value)


def _is_number(value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return not isinstance(value, int) or abs(value) < 1e308  # float() overflows on a longer one.


def _number(description: str, holds: Callable[[float], bool]) -> Values:
    return Values(description, lambda x: _is_number(x) and holds(x), float, float, "NUMBER")


def _whole(least: int) -> Values:
    def accepts(value: Any) -> bool:
        return _is_number(value) and isinstance(value, Integral) and int(value) >= least

    return Values(f"a whole number of {least} or more", accepts, int, int, "INTEGER")


def _one_of(*words: str) -> Values:
    description = f"{', '.join(map(repr, words[:-1]))} or {words[-1]!r}"
    return Values(description, lambda value: value in words, metavar="|".join(words))


def _or_word(values: Values, words: Mapping[str, Any], metavar: str) -> Values:
    """Accept some words too, each of which stands for a value."""

    def is_word(value: Any) -> bool:
        return isinstance(value, str) and value in words

    return Values(
        " or ".join([values.description, *map(repr, words)]),
        lambda value: is_word(value) or values.accepts(value),
        lambda value: words[value] if is_word(value) else values.normalise(value),
        lambda text: text if is_word(text) else values.from_text(text),
        metavar,
    )


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _is_name_or_number(value: Any) -> bool:
    return type(value) in (str, int)


def _class_weights(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{label}={weight}" for label, weight in value.items())
    return () if value == "none" else _as_tuple(value)


def _are_class_weights(value: Any) -> bool:
    entries = _class_weights(value)
    if entries == ("balanced",):
        return True
    try:
        pairs = [entry.rsplit("=", 1) for entry in entries]
        return all(label and 0 <= float(weight) < math.inf for label, weight in pairs)
    except (AttributeError, ValueError):
        return False


_POSITIVE = _number("a number above 0", lambda x: x > 0)
_FINITE_POSITIVE = _number("a number above 0", lambda x: 0 < x < math.inf)
_NOT_NEGATIVE = _number("a number of 0 or more", lambda x: 0 <= x < math.inf)
_SHARE = _number("a number above 0 and at most 1", lambda x: 0 < x <= 1)
_GAMMA = _or_word(_FINITE_POSITIVE, {"scale": "scale", "auto": "auto"}, "GAMMA")
_ROWS = _or_word(_whole(2), {"all": None}, "INTEGER")
_LABEL = Values("a label", lambda value: isinstance(value, str | Real), str, metavar="LABEL")
_COLUMN = Values("a column's name or number", _is_name_or_number, str, metavar="COLUMN")
_SHEET = Values("a sheet's name or number", _is_name_or_number, str, metavar="SHEET")
_TEXT = Values("text", lambda value: isinstance(value, str))
_ZERO_OR_ONE = Values("0 or 1", lambda value: value in (0, 1), int, int, "0|1")
_LINE = Values("a line number", lambda value: isinstance(value, int) and value >= 0, from_text=int)
_HEADER = _or_word(_LINE, {"yes": True, "no": False}, "LINE|yes|no")
_COLUMNS = Values(
    "names or numbers of columns",
    lambda value: all(map(_is_name_or_number, _as_tuple(value))),
    lambda value: tuple(map(str, _as_tuple(value))),
    metavar="COLUMN",
    repeated=True,
)
_CLASS_WEIGHTS = Values(
    "'balanced', or LABEL=WEIGHT with a weight of 0 or more",
    _are_class_weights,
    _class_weights,
    metavar="LABEL=WEIGHT",
    repeated=True,
)

# fmt: off
_LIST = [
    Setting("type", Stage.MODEL, "c-svc", _one_of(*CLASSIFIERS, *REGRESSORS, ONE_CLASS),
            "The kind of SVM."),
    Setting("C", Stage.MODEL, 1.0, _POSITIVE,
            "The price of slack; inf is the hard margin of c-svc.",
            needs=("type", ("c-svc", *REGRESSORS))),
    Setting("nu", Stage.MODEL, 0.5, _SHARE,
            "At most this share of rows are errors, and at least this share support vectors.",
            needs=("type", ("nu-svc", "nu-svr", ONE_CLASS))),
    Setting("epsilon", Stage.MODEL, 0.1, _NOT_NEGATIVE,
            "Half the width of the tube within which an error costs nothing.",
            needs=("type", ("epsilon-svr",))),
    Setting("class_weight", Stage.MODEL, (), _CLASS_WEIGHTS,
            "Weigh the rows of a class. Repeat it for other classes, or give the word balanced.",
            needs=("type", CLASSIFIERS)),
    Setting("kernel", Stage.KERNEL, "linear", _one_of("linear", "poly", "rbf", "precomputed"),
            "The kernel."),
    Setting("gamma", Stage.KERNEL, "scale", _GAMMA,
            "For rbf and poly: a number, scale or auto.",
            needs=("kernel", ("poly", "rbf"))),
    Setting("degree", Stage.KERNEL, 3, _whole(1),
            "For poly.",
            needs=("kernel", ("poly",))),
    Setting("coef0", Stage.KERNEL, 0.0, _NOT_NEGATIVE,
            "For poly.",
            needs=("kernel", ("poly",))),
    Setting("scale", Stage.PREPARING, "none", _one_of("none", "standard", "minmax", "log"),
            "How to scale the features."),
    Setting("n", Stage.PREPARING, None, _ROWS,
            "Use a random subset of this many rows, and hold out the rest."),
    Setting("seed", Stage.PREPARING, 0, _whole(0),
            "Chooses the subset and the folds."),
    Setting("label", Stage.READING, None, _COLUMN,
            "The column of labels or targets, by name or by number from 1."),
    Setting("positive", Stage.READING, None, _LABEL,
            "Set this class against the rest."),
    Setting("drop", Stage.READING, (), _COLUMNS,
            "Leave a column out. Can be repeated."),
    Setting("keep", Stage.READING, (), _COLUMNS,
            "Use a column that looks like an identifier as a feature. Can be repeated."),
    Setting("categorical", Stage.READING, (), _COLUMNS,
            "Code a column of numbers as categories. Can be repeated."),
    Setting("missing", Stage.READING, None, _one_of("drop", "mean"),
            "Drop the rows that have missing cells, or fill those with the column's mean."),
    Setting("header", Stage.FILE, None, _HEADER,
            "The line that names the columns, or no if there is none."),
    Setting("separator", Stage.FILE, None, _TEXT,
            "What stands between the columns: one character, tab or space."),
    Setting("decimal", Stage.FILE, None, _one_of(".", ","),
            "The decimal mark."),
    Setting("first_index", Stage.FILE, None, _ZERO_OR_ONE,
            "The index of the first feature in a LIBSVM file."),
    Setting("sheet", Stage.FILE, None, _SHEET,
            "The sheet of a workbook, by name or by number from 1."),
    Setting("encoding", Stage.FILE, None, _TEXT,
            "The encoding of a text file, such as cp1251."),
]
# fmt: on
SETTINGS = {setting.name: setting for setting in _LIST}


def names_in(stage: Stage) -> list[str]:
    return [name for name, setting in SETTINGS.items() if setting.stage is stage]


class Settings(Mapping[str, Any]):
    """A checked value for every setting. It is immutable, and equal values hash alike.

    Examples
    --------
    >>> settings = Settings(kernel="rbf", C=10, degree=2)
    >>> settings["C"], settings["scale"], settings.unused()
    (10.0, 'none', ['degree'])
    >>> settings.of(Stage.KERNEL)
    {'kernel': 'rbf', 'gamma': 'scale'}
    """

    def __init__(self, **given: Any) -> None:
        self.given: dict[str, Any] = {}  # the values that did not come from a default
        for name, value in given.items():
            if name not in SETTINGS:
                raise InputError(f"There is no setting {name!r}. Use: {', '.join(SETTINGS)}.")
            try:
                self.given[name] = SETTINGS[name].checked(value)
            except InputError as error:
                raise InputError(f"`{name}`: {error}") from None

    def __getitem__(self, name: str) -> Any:
        return self.given.get(name, SETTINGS[name].default)

    def __iter__(self) -> Iterator[str]:
        return iter(SETTINGS)

    def __len__(self) -> int:
        return len(SETTINGS)

    def __hash__(self) -> int:
        return hash(tuple(self.values()))

    def __repr__(self) -> str:
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"

    def replace(self, **changes: Any) -> "Settings":
        return Settings(**(self.given | changes))

    def applies(self, name: str) -> bool:
        """Whether the setting has an effect with this type of SVM and this kernel."""
        needs = SETTINGS[name].needs
        return needs is None or self[needs[0]] in needs[1]

    def unused(self) -> list[str]:
        """The settings that were given, but have no effect."""
        return [name for name in self.given if not self.applies(name)]

    def effective(self) -> "Settings":
        """A copy without the unused settings, so that two ways to one problem are equal."""
        return Settings(**{name: value for name, value in self.given.items() if self.applies(name)})

    def of(self, stage: Stage) -> dict[str, Any]:
        """The values of one stage that have an effect."""
        return {name: self[name] for name in names_in(stage) if self.applies(name)}

    def reading(self) -> "Settings":
        """Only what the reading of a file depends on, so that it can key a cache of data sets."""
        return Settings(type=self["type"], **self.of(Stage.FILE), **self.of(Stage.READING))

    def columns(self) -> dict[str, Any]:
        """A number, a text or None for each setting, as a row of a table shows it."""
        values = {name: self[name] if self.applies(name) else None for name in SETTINGS}
        return {
            name: (" ".join(value) or None) if isinstance(value, tuple) else value
            for name, value in values.items()
        }
