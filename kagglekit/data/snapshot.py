"""A Dataset in a folder of open formats, so that a Run outlives the files it was trained on."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs

from kagglekit.data.aggregation import Aggregation
from kagglekit.data.composite import IdFormat
from kagglekit.data.dataset import Dataset
from kagglekit.data.layout import Layout
from kagglekit.data.relations.side_tables import SideTables
from kagglekit.data.series import Forecast
from kagglekit.metrics.draws import RowData
from kagglekit.metrics.metric import Metric
from kagglekit.storage.records import intact, read_record, write_record

_REMEDY = "Remove its folder and train again."


def save_dataset(dataset: Dataset, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Most of a sample is the same value in every row.
    predictions = dataset.sample.drop(dataset.layout.id_names).select(cs.string() | cs.integer())
    varied = predictions.select(pl.all().ne_missing(pl.all().first()).any())
    constants = {each.name: predictions.head(1)[0, each.name] for each in varied if not each[0]}
    tables = {
        "train": dataset.train,
        "test": dataset.test,
        "sample": dataset.sample.drop(constants),
        "ids": dataset.train_ids.to_frame(),
        "truth": pl.DataFrame({str(at): truth for at, truth in enumerate(dataset.truth)}),
    }
    if dataset.split_column is not None:
        tables["split"] = dataset.split_column.to_frame()
    if dataset.withheld.width:
        tables["withheld"] = dataset.withheld
    if dataset.row_data.weight is not None:
        tables["weight"] = pl.DataFrame({"weight": dataset.row_data.weight})
    if dataset.row_data.table is not None:
        tables["metric-rows"] = dataset.row_data.table
    for name, table in tables.items():
        with (folder / f"{name}.parquet").open("wb") as file:
            table.write_parquet(file, compression="lz4", statistics=False)
    record = {
        "layout": dataset.layout.to_json(),
        "fingerprint": dataset.fingerprint,
        "types": dataset.types,
        "read_as": dataset.read_as,
        "id_column": dataset.id_column,
        "joined": dataset.joined,
        "weight": dataset.weight_name,
        "forecast": dataset.forecast and asdict(dataset.forecast),
        "sample_constants": constants,
        "id_format": dataset.id_format and asdict(dataset.id_format),
        "gathering": dataset.aggregation and asdict(dataset.aggregation),
        "side_tables": dataset.side_tables.to_json(),
    }
    dataset.side_tables.save(folder / "sides")
    write_record(folder / "dataset.json", record)


def saved_metric(folder: Path) -> str:
    """The name of a saved Dataset's metric."""
    with intact(folder, _REMEDY):
        return read_record(folder / "dataset.json", _REMEDY)["layout"]["metric"]


def load_dataset(folder: Path, metric: Metric) -> Dataset:
    with intact(folder, _REMEDY):
        return _load(folder, metric)


def _load(folder: Path, metric: Metric) -> Dataset:
    def table(name: str) -> pl.DataFrame:
        return pl.read_parquet(folder / f"{name}.parquet", glob=False, hive_partitioning=False)

    record = read_record(folder / "dataset.json", _REMEDY)
    layout = Layout.from_json(record["layout"], metric)
    constants = (pl.lit(value).alias(name) for name, value in record["sample_constants"].items())
    id_format, aggregation = record.get("id_format"), record.get("gathering")
    sides = record.get("side_tables")
    return Dataset(
        train=table("train"),
        test=table("test"),
        truth=tuple(np.array(column) for column in table("truth")),
        train_ids=table("ids").to_series(),
        sample=table("sample").with_columns(constants)[list(layout.header)],
        layout=layout,
        forecast=record.get("forecast") and Forecast.from_json(record["forecast"]),
        fingerprint=record["fingerprint"],
        types=record["types"],
        read_as=record["read_as"],
        id_column=record["id_column"],
        joined=tuple(record["joined"]),
        split_column=table("split").to_series() if (folder / "split.parquet").exists() else None,
        withheld=table("withheld") if (folder / "withheld.parquet").exists() else pl.DataFrame(),
        weight_name=record.get("weight"),
        row_data=RowData(
            table("weight").to_series().to_numpy() if record.get("weight") else None,
            table("metric-rows") if metric.takes_rows else None,
        ),
        id_format=id_format and IdFormat.from_json(id_format),
        aggregation=aggregation and Aggregation.from_json(aggregation),
        side_tables=SideTables.load(sides, folder / "sides") if sides else SideTables(),
    )
