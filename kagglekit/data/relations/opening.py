"""Read a competition's other files, and plan their joins or load the saved plan."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from kagglekit.data.fingerprint import column_digest
from kagglekit.data.relations.plan import Join
from kagglekit.data.relations.planning import plan_joins
from kagglekit.data.relations.side_tables import Joins, MainTable, SideTables
from kagglekit.data.relations.stated import StatedJoin, read_stated
from kagglekit.data.relations.tables import SideTable
from kagglekit.errors import DataError
from kagglekit.io.archives import DataFile
from kagglekit.io.discovery import stem_of
from kagglekit.storage.atomic import write_json
from kagglekit.storage.digests import digest, loaded_digest


def open_side_tables(
    files: Mapping[str, DataFile | pl.DataFrame],
    main: MainTable,
    said: tuple[Mapping[str, Any], ...],
    store: Path | None,
) -> SideTables:
    """The tables with their joins, and sentences on both. Of what was `said`, the last wins."""
    stems = [stem_of(file) for file in files]
    names = [
        stem if stems.count(stem) == 1 else file for stem, file in zip(stems, files, strict=True)
    ]

    def read(source: DataFile | pl.DataFrame) -> SideTable | DataError:
        try:
            return SideTable.read(source, store)
        except DataError as error:
            return error

    with ThreadPoolExecutor(2) as pool:
        found = dict(sorted(zip(names, pool.map(read, files.values()), strict=True)))
    stated = {name: each for joins in said for name, each in read_stated(joins, found).items()}
    tables, notes = {}, []
    for name, table in found.items():
        if isinstance(table, SideTable):
            tables[name] = table
            notes += [f"Side table {name}: {note}" for note in table.notes]
        elif stated.get(name):
            raise table
        else:
            notes.append(f"Not joined: {name} (it can't be read). {table}")
    if not tables or main.rows.is_empty():
        return SideTables(tables, notes=tuple(notes))
    steps, planned = _plan(main, SideTables(tables), stated, store)
    return SideTables(tables, Joins(tuple(steps)), (*planned, *notes))


def _plan(
    main: MainTable, sides: SideTables, stated: Mapping[str, StatedJoin | None], store: Path | None
) -> tuple[list[Join], list[str]]:
    if store is None:
        return plan_joins(main, sides.scans, stated)
    content = [column_digest(each) for each in (*main.rows, *map(pl.Series, main.truth))]
    described = [main.rows.schema, main.id, main.features, main.targets, main.reserved]
    key = digest(content, described, sides.digests, stated, loaded_digest("kagglekit.data"))
    file = store / f"plan-{key[:16]}.json"
    with suppress(OSError, ValueError):
        saved = json.loads(file.read_bytes())
        return list(map(Join.from_json, saved["steps"])), saved["notes"]
    steps, notes = plan_joins(main, sides.scans, stated)
    write_json(file, {"steps": list(map(asdict, steps)), "notes": notes})
    return steps, notes
