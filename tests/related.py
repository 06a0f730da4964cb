"""Small competitions with side tables, opened as the product opens them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit import Adapter, Tables
from kagglekit.data.build import build_dataset
from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import Settings
from kagglekit.io.tables import read_table


@dataclass
class Opened:
    dataset: Dataset
    joined: pl.DataFrame
    """The training rows, then the test rows."""
    notes: str

    @property
    def keys(self):
        """For each joined table, at any depth, the pairs of columns that it is joined on."""
        steps = (step for join in self.dataset.side_tables.joins.steps for step in join.steps())
        return {
            step.name: [(key.left, key.right) for key in step.keys]
            for step in steps
            if step.tables != ("",)
        }


def tables_of(rows, sides, test_rows=None):
    """The last rows are the test set. Ids and a random target are added where there are none."""
    rows = pl.DataFrame(rows)
    if "id" not in rows:
        rows = rows.with_columns(id=pl.format("r{}", pl.int_range(pl.len())))
    if "y" not in rows:
        rows = rows.with_columns(y=np.random.default_rng(0).normal(size=len(rows)))
    count = test_rows or len(rows) // 4
    train, test = rows[:-count], rows[-count:].drop("y")
    main = map(read_table, (train, test, test.select("id", y=0)))
    others = {f"{name}.csv": read_table(pl.DataFrame(side)) for name, side in sides.items()}
    return Tables(*main, others)


def opened(rows, sides, test_rows=None, adapter=None, metric="rmse", **settings):
    dataset, _, notes = build_dataset(
        tables_of(rows, sides, test_rows), adapter or Adapter(), Settings(metric=metric, **settings)
    )
    keyed, found = dataset.with_keys, dataset.side_tables
    both = pl.concat([keyed.train, keyed.test])
    is_train = pl.int_range(len(both), eager=True) < len(keyed.train)
    return Opened(dataset, found.joins.apply(both, is_train, found.scans), "\n".join(notes))
