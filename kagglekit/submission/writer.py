"""Answers as a file in the sample's shape."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.data.layout import Layout, Target
from kagglekit.errors import SubmissionError
from kagglekit.metrics.metric import Metric
from kagglekit.scoring.answers import Arrays, chunks, is_rounded
from kagglekit.storage.atomic import atomic

_ROWS_PER_ZIP_WRITE = 100_000


def write_submission(path: Path, layout: Layout, ids: pl.Series, answers: Arrays) -> None:
    """Write `decide`'s answers as a .csv, or as a .zip that holds one."""
    write_table(path, submission_table(layout, ids, answers))


def write_table(path: Path, table: pl.DataFrame) -> None:
    check_ending(path)
    with atomic(path) as draft:
        if path.suffix.lower() == ".zip":
            _write_zip(draft, table)
        else:
            table.write_csv(draft)


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".zip"):
        raise SubmissionError(f"Kaggle takes a .csv or a .zip, so {path.name} must end in one.")


def submission_table(layout: Layout, ids: pl.Series, answers: Arrays) -> pl.DataFrame:
    metric = layout.metric
    columns = layout.id_columns(ids).to_dict()
    for target, given in zip(layout.targets, answers, strict=True):
        columns.update(zip(target.columns, _columns(target, given, metric), strict=True))
    return pl.DataFrame({name: columns[name] for name in layout.header})


def _columns(target: Target, answers: np.ndarray, metric: Metric) -> Iterator[pl.Series]:
    labels = pl.Series(target.classes, dtype=pl.String)
    match target.form:
        case "probabilities":
            # The same digits come out of a float32, in two thirds of the time.
            dtype = np.float32 if is_rounded(target, metric) else np.float64
            by_class = np.empty(answers.shape[::-1], dtype)
            for part in chunks(len(answers), answers):
                by_class[:, part] = answers[part].T
            yield from (pl.Series(column) for column in by_class)
        case "probability" | "value":
            yield pl.Series(answers, dtype=pl.Float64)
        case "label" | "ordinal":
            yield labels.gather(answers)
        case "top-k":
            places = [labels.gather(place).alias(str(n)) for n, place in enumerate(answers.T)]
            yield pl.DataFrame(places).select(pl.concat_str(pl.all(), separator=" ")).to_series()


def _write_zip(path: Path, table: pl.DataFrame) -> None:
    # An entry opened by name is dated 1980, so the same answers give the same bytes.
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("submission.csv", "w", force_zip64=table.estimated_size() > 2**29) as entry,
    ):
        for start in range(0, max(table.height, 1), _ROWS_PER_ZIP_WRITE):
            text = io.BytesIO()
            table.slice(start, _ROWS_PER_ZIP_WRITE).write_csv(text, include_header=start == 0)
            entry.write(text.getbuffer())
