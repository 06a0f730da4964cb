"""The table that a fit sees, with names, for people to read."""

from typing import Literal

import numpy as np
import polars as pl

from kagglekit.data.layout import known
from kagglekit.execution.fold_data import FoldData
from kagglekit.storage.mapped import read_mapped
from kagglekit.training.data import TrainingData


def feature_table(
    data: TrainingData, fold: int, target: int, part: Literal["fold", "test"]
) -> pl.DataFrame:
    """The ids, then for a fold each row's use and label, then the model's columns."""
    dataset, fold_data = data.problem.dataset, FoldData(data.fold(fold, target))
    rows = (
        np.array(data.test_rows)
        if part == "test"
        else np.append(fold_data.sample, fold_data.scored)
    )
    table = fold_data.view(read_mapped(data.table_folder, with_texts=True), rows)
    columns = [
        pl.Series(name, values, nan_to_null=True)
        for name, values in zip(table.number_names, table.numbers.T, strict=True)
    ]
    vocabularies = data.encoding.vocabularies_
    for name, codes in zip(table.category_names, table.categories.T, strict=True):
        columns.append(_decoded(codes - 1, vocabularies[name]).alias(name))
    columns += [pl.Series(name, text.tolist(), pl.String) for name, text in table.texts.items()]
    if part == "test":
        return _without_clashes([*dataset.layout.id_columns(dataset.test_ids)], columns)
    is_extra, is_scored = rows >= len(dataset.train), np.arange(len(rows)) >= len(fold_data.sample)
    ids = _decoded(np.where(is_extra, -1, rows), dataset.train_ids)
    use = _decoded(is_extra + 2 * is_scored, pl.Series("use", ["training", "extra", "scored"]))
    about, truth = dataset.layout.targets[target], data.truth(target)[rows]
    label = pl.Series(truth, nan_to_null=True)
    if about.classes:
        label = _decoded(np.where(known(truth), truth, -1), pl.Series(about.classes))
    return _without_clashes(
        [*dataset.layout.id_columns(ids), use, label.alias(about.name)], columns
    )


def _decoded(places: np.ndarray, values: pl.Series) -> pl.Series:
    """Missing where the place is below 0."""
    return values.gather(pl.Series(places).cast(pl.UInt32, strict=False))


def _without_clashes(leading: list[pl.Series], columns: list[pl.Series]) -> pl.DataFrame:
    """The model's columns keep their names, and any other that clashes gets a prefix."""
    named: dict[str, pl.Series] = {}
    for each in [*columns, *leading]:
        name = each.name
        while name in named:
            name = f"_{name}"
        named[name] = each
    names = list(named)
    return pl.DataFrame(
        {name: named[name] for name in names[len(columns) :] + names[: len(columns)]}
    )
