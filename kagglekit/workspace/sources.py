"""Where a competition's tables come from: a path, frames, the demo, a notebook or Kaggle."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.data.practice import practice_tables
from kagglekit.data.settings import Settings
from kagglekit.errors import DataError, KaggleError
from kagglekit.extensions import blamed_on
from kagglekit.io.discovery import find_tables
from kagglekit.io.tables import read_table
from kagglekit.kaggle.download import competition_files
from kagglekit.metrics.metric import Metric
from kagglekit.progress import Reporter
from kagglekit.storage.atomic import atomic
from kagglekit.storage.digests import digest
from kagglekit.workspace.clock import Clock
from kagglekit.workspace.request import Request


def read_tables(
    request: Request,
    adapter: Adapter,
    settings: Settings,
    find_metric: Callable[[str], Metric],
    reporter: Reporter,
    clock: Clock,
) -> Tables:
    found = None
    if request.demo:
        with reporter.stage("Generating demo data"), blamed_on("The adapter's demo"):
            found = adapter.demo(adapter.demo_rows if request.demo is True else request.demo)
        if found is None:
            raise DataError(f"{request.name} has no demo data. Give its files with --data PATH.")
    elif path := _locate(request, adapter, settings, reporter, clock):
        with reporter.stage("Reading the data"):
            found = find_tables(path, reporter.note)
    if isinstance(found, Tables):
        return found
    with blamed_on("The adapter's `labelled`"):
        labelled = adapter.labelled(None if found is None else read_table(found))
    if labelled is None:
        raise DataError(f"There is no data for {request.name} yet. {_ways_to_data(adapter)}")
    return practice_tables(labelled, adapter, settings, find_metric=find_metric)


def keep_frames(data: Any, home: Path) -> Path:
    """Store frames in the workspace, so that later commands find them like any files."""
    if isinstance(data, Tables):
        named = {"train": data.train, "test": data.test, "sample_submission": data.sample}
        named |= {} if data.answers is None else {"answers": data.answers}
        for name, table in data.others.items():
            if (stem := Path(name).stem).lower() in map(str.lower, named):
                raise DataError(
                    f"The side table {name} has the name {stem}, as another table does. Rename it."
                )
            named[stem] = table
    else:
        named = {"labelled": data}
    tables: dict[str, pl.DataFrame] = {name: read_table(each) for name, each in named.items()}
    folder = (
        home / "frames" / digest({name: each.write_csv() for name, each in tables.items()})[:16]
    )
    if not folder.exists():
        with atomic(folder) as draft:
            draft.mkdir()
            for name, table in tables.items():
                table.write_parquet(draft / f"{name}.parquet")
    return folder if isinstance(data, Tables) else folder / "labelled.parquet"


def with_data(settings: Settings, path: Path, home: Path) -> Settings:
    """A path inside the workspace is saved as a relative one, so that the workspace can move."""
    path = path.expanduser().resolve()
    if not path.exists():
        raise DataError(f"There is no file or folder {path}. Check the path given as the data.")
    return replace(
        settings, data=str(path.relative_to(home) if path.is_relative_to(home) else path)
    )


def _locate(
    request: Request, adapter: Adapter, settings: Settings, reporter: Reporter, clock: Clock
) -> Path | None:
    if settings.data:
        if not (path := request.home / Path(settings.data).expanduser()).exists():
            raise DataError(f"The data is no longer at {path}. Say where it is with --data PATH.")
        return path
    if not (slug := adapter.slug):
        return None
    try:
        with clock.paused():
            need_metric = not (settings.metric or adapter.metric)
            return competition_files(slug, request.downloads, reporter, need_metric=need_metric)
    except KaggleError as error:
        raise KaggleError(
            f"There is no data for {slug} yet, and the download failed. {error}\n"
            f"Without Kaggle: {_ways_to_data(adapter)}"
        ) from None


def _ways_to_data(adapter: Adapter) -> str:
    demo = ", or try generated data with --demo" if type(adapter).demo is not Adapter.demo else ""
    return f"Give the files with --data PATH{demo}."
