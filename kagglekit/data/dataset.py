"""A competition's data once every column has a type and a role."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.contracts.series import Series
from kagglekit.data.aggregation import Aggregation
from kagglekit.data.composite import IdFormat
from kagglekit.data.layout import Layout, joined_keys
from kagglekit.data.relations.side_tables import SideTables
from kagglekit.data.series import Forecast
from kagglekit.data.settings import ColumnType
from kagglekit.metrics.draws import UNWEIGHTED, RowData


@dataclass(frozen=True)
class Dataset:
    """The typed rows of train and test, their labels, and the submission that is due."""

    train: pl.DataFrame
    """Typed columns that may become features: no target, plain row id or train-only column."""
    test: pl.DataFrame
    """The same schema as `train`, in the sample's row order."""
    truth: tuple[np.ndarray, ...]
    """For each target, the training rows' class numbers (int32) or values (float64).

    Where a row lacks one of several targets, -1 or NaN: see `layout.known`.
    """
    train_ids: pl.Series
    """As text, spelled as the sample spells its own; row numbers from 0 where train has none."""
    sample: pl.DataFrame
    layout: Layout
    fingerprint: str
    """Of the tables' content and the targets, whatever the files' names, paths and packing.

    The metric, declared types and dropped columns leave it unchanged.
    """
    types: dict[str, ColumnType] = field(default_factory=dict)
    """What the user declared: `number`, `category`, `text` or `date`."""
    read_as: dict[str, ColumnType] = field(default_factory=dict)
    """How each of the test file's columns was read, so that new rows are read the same way."""
    id_column: str | None = None
    """The test file's id column, if it has one."""
    joined: tuple[str, ...] = ()
    """In a snapshot of format 1, the columns that came from other tables."""
    split_column: pl.Series | None = None
    """The training column that `split_by` names, which need not be a feature."""
    withheld: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Typed columns of both files that are no features: the training rows, then the test rows."""
    id_format: IdFormat | None = None
    """How the host joined columns to make the ids, if it did."""
    aggregation: Aggregation | None = None
    """How several rows become one, where the files have several for each id."""
    side_tables: SideTables = field(default_factory=SideTables)
    """They are joined by a feature block, so they are no part of `train` or the fingerprint."""
    weight_name: str | None = None
    """The column or function that weights the rows, without the function's folder."""
    row_data: RowData = UNWEIGHTED
    """The training rows' weights, and all their columns if a user's metric asks for them."""
    forecast: Forecast | None = None
    """Set where the rows form series in time."""

    def series_of(
        self,
        rows: pl.DataFrame,
        extra: pl.DataFrame | None = None,
        asked: np.ndarray | bool = False,
    ) -> Series | None:
        """Where rows with the columns of `train` stand in the forecast, if this is one.

        `extra` training rows may add series and earlier steps. `asked` marks rows to predict.
        """
        if self.forecast is None:
            return None
        tables = [self.train, self.test, *([] if extra is None else [extra])]
        columns = self.forecast.columns(self.train)
        known = pl.concat([table[columns] for table in tables], how="vertical_relaxed")
        return self.forecast.locate(known, rows, self.layout.metric.logarithmic, asked)

    @cached_property
    def train_series(self) -> Series | None:
        return self.series_of(self.train)

    @property
    def test_ids(self) -> pl.Series:
        return joined_keys(self.sample[list(self.layout.id_names)])

    @property
    def is_train(self) -> pl.Series:
        """A flag for each training row and then for each test row."""
        return pl.int_range(len(self.train) + len(self.test), eager=True) < len(self.train)

    @cached_property
    def with_keys(self) -> "Dataset":
        """With the withheld columns that the joins need, as the first feature block gets it."""
        keys = {k: kind for k, kind in self.side_tables.joins.keys.items() if k not in self.read_as}
        if not keys:
            return self
        columns = self.withheld[list(keys)]
        return replace(
            self,
            train=self.train.hstack(columns[: len(self.train)]),
            test=self.test.hstack(columns[len(self.train) :]),
            read_as=self.read_as | keys,
        )

    def train_for(self, adapter: Adapter) -> pl.DataFrame:
        """The training rows as an adapter's `groups` and `plots` get them: with joined columns."""
        own = type(adapter)
        reads_rows = own.groups is not Adapter.groups or own.plots is not Adapter.plots
        return self._joined_train if reads_rows and self.side_tables.joins.steps else self.train

    @cached_property
    def _joined_train(self) -> pl.DataFrame:
        rows, sides = pl.concat([self.with_keys.train, self.with_keys.test]), self.side_tables
        joined = sides.joins.apply(rows, self.is_train, sides.scans)
        return self.train.hstack(joined[: len(self.train)])
