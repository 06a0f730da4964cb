"""A Dataset in a folder of open formats, so that a Run outlives the files it was trained on."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.dataset.dataset import Dataset
from kagglekit.dataset.layout import Layout
from kagglekit.errors import DataError
from kagglekit.files.atomic import write_json

FORMAT = 1


def save_dataset(dataset: Dataset, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Most of a sample is the same value in every row.
    constants = {
        column.name: column[0]
        for column in dataset.sample.drop(dataset.layout.id)
        if (column.dtype == pl.String or column.dtype.is_integer())
        and column.eq_missing(column[0]).all()
    }
    tables = {
        "train": dataset.train,
        "test": dataset.test,
        "sample": dataset.sample.drop(constants),
        "ids": dataset.train_ids.to_frame(),
        "truth": pl.DataFrame({str(at): truth for at, truth in enumerate(dataset.truth)}),
    }
    if dataset.split_column is not None:
        tables["split"] = dataset.split_column.to_frame()
    for name, table in tables.items():
        with (folder / f"{name}.parquet").open("wb") as file:
            table.write_parquet(file, compression="lz4", statistics=False)
    record = {
        "format": FORMAT,
        "layout": asdict(dataset.layout),
        "fingerprint": dataset.fingerprint,
        "types": dataset.types,
        "read_as": dataset.read_as,
        "id_column": dataset.id_column,
        "joined": dataset.joined,
        "sample_constants": constants,
    }
    write_json(folder / "dataset.json", record)


def load_dataset(folder: Path) -> Dataset:
    try:
        return _load(folder)
    except (OSError, ValueError, KeyError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"The stored data in {folder} is damaged ({error}). Remove that folder and train again."
        ) from error


def _load(folder: Path) -> Dataset:
    def table(name: str) -> pl.DataFrame:
        return pl.read_parquet(folder / f"{name}.parquet", glob=False, hive_partitioning=False)

    record = json.loads((folder / "dataset.json").read_text(encoding="utf-8"))
    if record["format"] > FORMAT:
        raise DataError(f"{folder} was written by a newer kagglekit. Upgrade to open it.")
    layout = Layout.from_json(record["layout"])
    constants = (pl.lit(value).alias(name) for name, value in record["sample_constants"].items())
    return Dataset(
        train=table("train"),
        test=table("test"),
        truth=tuple(np.array(column) for column in table("truth")),
        train_ids=table("ids").to_series(),
        sample=table("sample").with_columns(constants)[list(layout.header)],
        layout=layout,
        fingerprint=record["fingerprint"],
        types=record["types"],
        read_as=record["read_as"],
        id_column=record["id_column"],
        joined=tuple(record["joined"]),
        split_column=table("split").to_series() if (folder / "split.parquet").exists() else None,
    )
