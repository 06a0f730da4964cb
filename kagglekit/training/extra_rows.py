"""Rows from `--extra-train`: they may train any fold that the rule allows, and are never scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.data.conform import conform_labelled
from kagglekit.data.layout import Layout
from kagglekit.data.settings import Settings
from kagglekit.data.weights import Unweighable, Weigh, whole_rows
from kagglekit.features.functions import concatenated
from kagglekit.io.tables import read_table
from kagglekit.runs.migrations import extra_table
from kagglekit.runs.problem import Problem
from kagglekit.storage.digests import digest
from kagglekit.validation.extra_rows import place_extra_rows


@dataclass(frozen=True)
class ExtraRows:
    """Typed like the training rows, each with its unit of the split."""

    rows: pl.DataFrame
    truth: tuple[np.ndarray, ...]
    unit: np.ndarray
    sources: Sequence[pl.DataFrame]
    """The tables as they were read, which a Run keeps."""
    weight: np.ndarray | None
    """Where the training rows have weights; NaN for a row whose own is not known."""

    @classmethod
    def read(
        cls,
        sources: Sequence[Any],
        problem: Problem,
        adapter: Adapter,
        settings: Settings,
        say: Callable[[str], None],
        weigh: Weigh,
    ) -> Self:
        dataset = problem.dataset
        names = [*dataset.train.columns, *(target.name for target in dataset.layout.targets)]
        read = [read_table(source, names, say) for source in sources]
        tables, typed, truths = zip(
            *(conform_labelled(dataset, each, say) for each in read), strict=True
        )
        table, rows = pl.concat(tables, how="diagonal_relaxed"), concatenated(*typed)
        sealed = bool(problem.info.practice)
        placed = place_extra_rows(dataset, problem.folds, adapter, settings, table, rows, sealed)
        say(" ".join([f"{placed.keep.sum():,} extra rows join the training rows.", *placed.notes]))
        truth = tuple(np.concatenate(each)[placed.keep] for each in zip(*truths, strict=True))
        weight = None
        if settings.weight:
            whole = map(partial(whole_rows, dataset.layout), typed, tables, truths)
            weight = np.concatenate([_weights(settings.weight, each, weigh, say) for each in whole])
            weight = weight[placed.keep]
        return cls(rows.filter(placed.keep), truth, placed.unit, read, weight)

    @cached_property
    def fingerprint(self) -> str:
        arrays = (*self.truth, self.unit, self.weight)
        return digest(self.rows.write_csv(), [each.tolist() for each in arrays if each is not None])

    def keep(self, folder: Path) -> None:
        for number, table in enumerate(self.sources):
            table.write_parquet(folder / f"extra-{number:03}.parquet")


def _weights(name: str, rows: pl.DataFrame, weigh: Weigh, say: Callable[[str], None]) -> np.ndarray:
    try:
        weight = weigh(name, rows)
    except Unweighable as error:
        say(f"The extra rows get the training rows' mean weight, for lack of their own: {error}")
        return np.full(len(rows), np.nan)
    if gaps := int(np.isnan(weight).sum()):
        say(f"{gaps:,} extra row(s) have no weight, and get the training rows' mean weight.")
    return weight


def kept_extra_rows(folder: Path, layout: Layout) -> list[Any]:
    """The tables that a Run in this folder was given."""
    return sorted(folder.glob("extra-*.parquet")) or [extra_table(folder, layout)]
