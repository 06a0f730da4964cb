"""Features that an adapter or a user wrote: calling them safely and checking what they return."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.errors import DataError, listed
from kagglekit.extensions import blamed_on

Function = Callable[..., Any]


def uses_target(function: Function) -> bool:
    """Whether it is `fn(rows, train, y)` and not `fn(rows)`."""
    required = [
        each
        for each in inspect.signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if len(required) == 2 or len(required) > 3:
        raise DataError(
            f"{_title(function)} takes {len(required)} arguments. "
            "Write it as fn(rows), or as fn(rows, train, y) if it uses the target."
        )
    return len(required) == 3


def label_free(rows: pl.DataFrame, adapter: Adapter, functions: Sequence[Function]) -> pl.DataFrame:
    """The adapter's features, with each function's columns added or put in place."""
    title = f"The adapter's {type(adapter).__name__}.features"
    frame = _call(adapter.features, title, [rows], in_polars=True)
    for function in functions:
        made = _call(function, _title(function), [frame], _wants_polars(function))
        frame = frame.with_columns(made.get_columns()) if frame.width else made
    return frame


def cross_fitted(
    function: Function,
    frame: pl.DataFrame,
    training: np.ndarray,
    target: np.ndarray,
    part: np.ndarray,
) -> pl.DataFrame:
    """A function's columns for every row, never fitted on that row's own part."""
    title, in_polars = _title(function), _wants_polars(function)
    outside = np.setdiff1d(np.arange(len(frame)), training, assume_unique=True)
    jobs = [(training[part == each], part != each) for each in np.unique(part)]
    jobs.append((outside, np.ones(len(training), bool)))
    jobs = [(rows, fitted_on) for rows, fitted_on in jobs if len(rows)]
    pieces = [
        _call(
            function,
            title,
            [frame[rows], frame[training[fitted_on]], pl.Series("y", target[fitted_on])],
            in_polars,
        )
        for rows, fitted_on in jobs
    ]
    order = np.argsort(np.concatenate([rows for rows, _ in jobs]))
    made = pl.concat(pieces, how="diagonal_relaxed")[order]
    # Which columns are the function's own is settled on training rows, which `predict` shares.
    given, returned = frame[training], made[training]
    made = made.select(
        each.name
        for each in returned
        if each.name not in given.columns or not _same(each, given[each.name])
    )
    if wrong := [each.name for each in made if not _is_number(each)]:
        raise DataError(
            f"{title} uses the target, so its columns must be numbers, but {listed(wrong)} "
            "is not. Make categories in a function of the rows alone."
        )
    return made.cast(pl.Float64)


def _title(function: Function) -> str:
    return f"The feature function {getattr(function, '__name__', type(function).__name__)}"


def _wants_polars(function: Function) -> bool:
    first = next(iter(inspect.signature(function).parameters.values()), None)
    annotation = first and first.annotation
    if isinstance(annotation, str):
        named = getattr(function, "__globals__", {}).get(annotation)
        return named is pl.DataFrame or annotation.strip("'\"").startswith(("pl.", "polars."))
    return annotation is pl.DataFrame


def _call(
    function: Function, title: str, arguments: Sequence[Any], in_polars: bool
) -> pl.DataFrame:
    rows = arguments[0]
    copies = [each.clone() if in_polars else each.to_pandas().copy() for each in arguments]
    with blamed_on(title):
        returned = function(*copies)
    try:
        made = _as_frame(returned, getattr(function, "__name__", "feature"), rows.columns)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DataError(f"{title} returned what can't be used: {error}") from error
    if made.width and len(made) != len(rows):
        raise DataError(
            f"{title} returned {len(made):,} rows for {len(rows):,}. "
            "Return one row for each, in the same order."
        )
    for column in made:
        if column.name in rows.columns and _is_shuffled(column, rows[column.name]):
            raise DataError(
                f"{title} changed the order of the rows, as {column.name} shows. "
                "Return them in the order given."
            )
    return made


def _as_frame(returned: Any, name: str, taken: Sequence[str]) -> pl.DataFrame:
    if isinstance(returned, pl.LazyFrame):
        return returned.collect()
    if isinstance(returned, pl.DataFrame):
        return returned
    if isinstance(returned, Mapping) or hasattr(returned, "columns"):
        return pl.DataFrame([_as_series(values, str(key)) for key, values in returned.items()])
    if np.ndim(returned) == 1 or isinstance(returned, pl.Series):
        # `rows.a * 2` is still called `a`, though it is meant as one more column.
        own = getattr(returned, "name", None)
        name = str(own) if own and own not in taken else name
        while name in taken:
            name += "'"
        return _as_series(returned, name).to_frame()
    raise TypeError(f"{type(returned).__name__}. Return a frame, a series or a dict of columns.")


def _as_series(values: Any, name: str) -> pl.Series:
    if not hasattr(values, "iloc"):
        return pl.Series(name, values)
    if not np.array_equal(values.index, np.arange(len(values))):
        raise ValueError(
            f"the index of {name} is not that of the rows given, so rows were dropped, "
            "grouped or reordered. Return one row for each, in the same order."
        )
    if values.dtype == "category":
        values = values.astype("string")
    return pl.Series(name, values)


def _is_number(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)


def _comparable(values: pl.Series) -> pl.Series:
    """A trip through pandas turns whole numbers with gaps into floats."""
    if _is_number(values):
        return values.cast(pl.Float64).fill_nan(None)
    return values.cast(pl.String) if values.dtype in (pl.Categorical, pl.Enum) else values


def _same(made: pl.Series, given: pl.Series) -> bool:
    return _comparable(made).equals(_comparable(given))


def _is_shuffled(made: pl.Series, given: pl.Series) -> bool:
    if made.dtype != given.dtype or made.equals(given) or made.n_unique() <= 2:
        return False
    return made.sort().equals(given.sort())
