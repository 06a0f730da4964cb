"""What the user said about a competition, and what was decided: the editable competition file."""

import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, get_args

from kagglekit.data.relations.stated import JOINS_WANTED, are_joins
from kagglekit.errors import DataError, listed, nearest
from kagglekit.io.headers import matched
from kagglekit.storage.atomic import atomic

Split = Literal["plain", "stratified", "grouped", "time"]
ColumnType = Literal["number", "category", "text", "date", "date-day-first", "date-month-first"]
MAX_FOLDS = 100
PERIODS = {"day": "1d", "week": "1w", "month": "1mo", "year": "1y"}


@dataclass(frozen=True)
class Settings:
    """What the competition file says. What it leaves unset is worked out from the data."""

    data: str | None = None
    metric: str | None = None
    weight: str | None = None
    id: str | None = None
    target: tuple[str, ...] = ()
    positive: str | None = None
    folds: int | None = None
    split: Split | None = None
    split_by: str | None = None
    fold_file: str | None = None
    series: tuple[str, ...] = ()
    forecast: bool | None = None
    history: int | None = None
    drop: tuple[str, ...] = ()
    test_size: float | None = None
    split_seed: int | None = None
    types: dict[str, ColumnType] = field(default_factory=dict)
    joins: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            if not _KEYS[name].accepts(value):
                raise DataError(f"{name} must be {_KEYS[name].wanted}, not {_shown(value)}.")

    def given(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value not in (None, (), {})}

    def types_among(self, columns: Iterable[str]) -> dict[str, ColumnType]:
        """The types that are set for any of these columns, under the columns' own spelling."""
        return {name: self.types[said] for said, name in matched(self.types, columns).items()}

    def updated(self, other: "Settings") -> Self:
        """These settings with the other's on top, less the decisions that the change outdates."""
        new = {name: value for name, value in other.given().items() if value != getattr(self, name)}
        outdated = {name for changed in new for name in _OUTDATES.get(changed, ())}
        if self.split in ("plain", "stratified") and new.keys() & {"target", "split_by"}:
            outdated.add("split")
        kept = {name: value for name, value in self.given().items() if name not in outdated}
        merged = type(self)(**(kept | other.given()))
        return replace(merged, types=self.types | other.types)


_OUTDATES = {
    "target": ["positive"],
    "folds": ["fold_file"],
    "split": ["split_by", "fold_file"],
    "split_by": ["fold_file"],
    "fold_file": ["folds", "split", "split_by"],
}
"""A change to one of these settings unsets the ones listed for it."""


@dataclass(frozen=True)
class _Key:
    """A setting's lines in a new competition file, and the values that it accepts."""

    comment: str
    example: str
    wanted: str = "text in quotes"
    accepts: Callable[[Any], bool] = lambda value: isinstance(value, str)


def _are_names(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(each, str) for each in value)


_KEYS = {
    "data": _Key("A folder, Kaggle's zip, or one labelled file.", '"data"'),
    "metric": _Key("The competition's metric, or file.py:name.", '"auc"'),
    "weight": _Key("How much each row counts: a column, or a function as file.py:name.", '"w"'),
    "id": _Key(
        "The test column that holds the sample's ids, or those that make them, as a+b.", '"id"'
    ),
    "target": _Key("The training columns to predict.", '["y"]', "a list of names", _are_names),
    "positive": _Key("Of two classes, the one whose probability is asked for.", '"yes"'),
    "folds": _Key(
        "How many folds score a model.",
        "5",
        f"a whole number from 2 to {MAX_FOLDS}",
        lambda value: type(value) is int and 2 <= value <= MAX_FOLDS,
    ),
    "split": _Key(
        "How folds are cut: plain, stratified, grouped or time.",
        '"grouped"',
        f"one of {listed(get_args(Split))}",
        lambda value: value in get_args(Split),
    ),
    "split_by": _Key(
        "The column for grouped or time, or several as year+month. "
        "May end in :day, :week, :month, :year or :prefix.",
        '"date:week"',
    ),
    "fold_file": _Key("Your own folds: a table of ids and folds, or an .npy array.", '"folds.csv"'),
    "series": _Key(
        "Forecasts: the columns that tell the series apart.",
        '["store"]',
        "a list of names",
        _are_names,
    ),
    "forecast": _Key(
        "Whether rows in time that form series are treated as a forecast.",
        "false",
        "true or false",
        lambda value: isinstance(value, bool),
    ),
    "history": _Key(
        "Forecasts: how many of the latest steps of train are kept.",
        "730",
        "a whole number from 8",
        lambda value: type(value) is int and value >= 8,
    ),
    "drop": _Key("Columns that no model sees.", '["name"]', "a list of names", _are_names),
    "test_size": _Key(
        "Practice competitions: the share of rows that becomes the test set.",
        "0.2",
        "a number between 0 and 1",
        lambda value: isinstance(value, float) and 0 < value < 1,
    ),
    "split_seed": _Key(
        "Practice competitions: the seed of that cut.",
        "42",
        f"a whole number from 0 to {2**32 - 1}",
        lambda value: type(value) is int and 0 <= value < 2**32,
    ),
    "types": _Key(
        f"Column types, where the inferred one is wrong: {listed(get_args(ColumnType), 6)}.",
        '{ postcode = "category" }',
        f"a table that gives columns one of {listed(get_args(ColumnType), 6)}",
        lambda value: (
            isinstance(value, dict) and all(each in get_args(ColumnType) for each in value.values())
        ),
    ),
    "joins": _Key(
        "Side tables whose keys you name, or which are not to be joined.",
        '{ shops = "shop = store_id", notes = false }',
        JOINS_WANTED,
        are_joins,
    ),
}


def load_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        saved = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings(**{name: _value(name, value) for name, value in saved.items()})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DataError(f"{path} is not valid TOML: {error}. Mend that line.") from error
    except DataError as error:
        raise DataError(f"{path}: {error}") from error


def save_settings(path: Path, settings: Settings) -> None:
    """Write only what differs, so that the user's comments and layout stay."""
    saved = load_settings(path)
    if saved == settings and path.exists():
        return
    import tomlkit

    text = path.read_text(encoding="utf-8-sig") if path.exists() else _template(settings)
    document = tomlkit.parse(text)
    given = settings.given()
    for name in saved.given().keys() - given.keys():
        del document[name]
    for name, value in given.items():
        if value != getattr(saved, name):
            document[name] = _toml(value)
    with atomic(path) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")


def changes(old: Settings, new: Settings) -> list[str]:
    """A sentence for each saved setting that now has another value."""
    now = new.given()
    return [
        f"{name} was {_shown(value)} and is now {_shown(now[name]) if name in now else 'unset'}."
        for name, value in old.given().items()
        if now.get(name) != value
    ]


def split_column_name(split_by: str) -> tuple[str, str | None]:
    """The column that `split_by` names, and the period or `prefix` of it, if any."""
    name, _, part = split_by.rpartition(":")
    return (name, part) if name and part in (*PERIODS, "prefix") else (split_by, None)


def _value(name: str, value: Any) -> Any:
    if name not in _KEYS:
        raise DataError(f"there is no setting {name!r}. {nearest(name, _KEYS)}")
    if name in ("target", "drop", "series") and isinstance(value, str | list):
        return (value,) if isinstance(value, str) else tuple(value)
    return str(value) if name == "positive" and isinstance(value, int) else value


def _template(settings: Settings) -> str:
    given = settings.given()
    blocks = [
        f"# {key.comment}\n{'' if name in given else '# '}{name} = {key.example}\n"
        for name, key in _KEYS.items()
    ]
    return "\n".join(["# What kagglekit knows about this competition. Edit it freely.\n", *blocks])


def _toml(value: Any) -> Any:
    import tomlkit

    if not isinstance(value, dict):
        return list(value) if isinstance(value, tuple) else value
    # Under a [types] heading, a line that the user adds below would become a column's type.
    table = tomlkit.inline_table()
    table.update(value)
    return table


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return listed((f"{name} = {kind}" for name, kind in value.items()), 20)
    return listed(value, 20) if isinstance(value, tuple) else str(value)
