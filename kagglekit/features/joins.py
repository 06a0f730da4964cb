"""The first block of a competition with side tables: the columns that its joins give."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.data.kinds import columns_of
from kagglekit.data.relations.plan import OWN_ROWS
from kagglekit.data.relations.side_tables import Joins
from kagglekit.features.block import Block
from kagglekit.features.functions import concatenated, in_given_order
from kagglekit.features.steps import JOINS


class SideTableJoins(Block):
    """The rows' columns and the joined ones, without the keys that no model is to see."""

    name = JOINS

    def __init__(
        self, joins: Mapping[str, Any], tables: Mapping[str, str], find_text: bool
    ) -> None:
        """`tables` are the digests of the joined tables. They count only towards ids."""
        self._joins, self._find_text = Joins.from_json(joins), find_text

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        """Keeps the columns by which train and test rows are summarised among themselves."""
        own = [join for join in self._joins.steps if join.tables == (OWN_ROWS,)]
        names = [
            name for join in own for name in (*join.reads, *(s.column for s in join.summaries))
        ]
        self.siblings_ = rows.data.select(list(dict.fromkeys(filter(None, names))))

    def transform(self, rows: Frame) -> list[Column]:
        is_new = rows.position < 0
        if is_new.any() and not is_new.all():
            fitted = self._joined(rows.take(np.flatnonzero(~is_new)), are_new=False)
            new = self._joined(rows.take(np.flatnonzero(is_new)), are_new=True)
            made = in_given_order(concatenated(fitted, new), is_new)
        else:
            made = self._joined(rows, are_new=bool(is_new.any()))
        kinds = {name: kind.partition("-")[0] for name, kind in self._joins.types.items()}
        own = [column for name, column in rows.columns.items() if name not in self._joins.keys]
        return [*own, *columns_of(made, kinds, self._find_text)]

    def _joined(self, rows: Frame, are_new: bool) -> pl.DataFrame:
        """New rows count among their siblings, but change nothing about the fitted rows."""
        data, among = rows.data, self.siblings_
        if are_new and among.width:
            among = concatenated(among, data[among.columns])
        return self._joins.apply(data, rows.is_train, rows.side_tables, among)
