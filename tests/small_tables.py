"""Competitions small enough to spell out. In a text, ` / ` separates the lines of a CSV file."""

import io

import polars as pl

from kagglekit import Adapter, Tables
from kagglekit.data.build import build_dataset
from kagglekit.data.settings import Settings


def table(source):
    """A table of text from CSV lines or from a dictionary of columns."""
    if isinstance(source, str):
        return pl.read_csv(io.StringIO(source.replace(" / ", "\n")), infer_schema=False)
    return pl.DataFrame(source).cast(pl.String)


def build(train, test, sample, metric="rmse", others=None, ask=None, **settings):
    others = {name: table(source) for name, source in (others or {}).items()}
    tables = Tables(table(train), table(test), table(sample), others)
    return build_dataset(tables, Adapter(), Settings(metric=metric, **settings), ask=ask)


def with_inputs(train, test, labels=None, metric="rmse", shown="0", **settings):
    """The dataset of some input columns, given ids, a target y and a sample."""
    train, test = table(train), table(test)
    labels = range(train.height) if labels is None else labels
    train = train.with_columns(y=pl.Series(labels).cast(pl.String))
    if "id" not in test.columns:
        test = test.with_row_index("id")
    sample = test.select("id", y=pl.lit(shown))
    return build(train, test, sample, metric, **settings)


def with_labels(labels, metric, shown="0", **settings):
    """The dataset of a target y, and the sentences about it."""
    inputs = {"x": [at % 3 for at in range(len(labels))]}
    return with_inputs(inputs, {"x": [1, 2]}, labels, metric, shown, **settings)
