"""Which of the files in a folder or zip are train, test, the sample and the answers."""

import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import polars as pl

from kagglekit.contracts.adapter import Tables
from kagglekit.errors import DataError, listed
from kagglekit.io.archives import (
    COMPRESSED,
    PACKED,
    UNSUPPORTED,
    DataFile,
    is_hidden,
    members,
    on_disk,
)
from kagglekit.io.dates import looks_like_dates
from kagglekit.io.headers import loose, matched, words
from kagglekit.io.numbers import is_missing_mark
from kagglekit.io.tables import TABLE_SUFFIXES, Say, read_header, read_table

USAGE = "Usage"
"""The column of an answers file that says whether a row is Public or Private."""

_FILLERS = {"data", "dataset", "set", "table", "full", "features", "values", "x"}
_MAX_DEPTH = 3
_MAX_BUNDLES = 20


@dataclass(frozen=True)
class FoundTables(Tables):
    """Tables, with sentences on how their files were read."""

    notes: tuple[str, ...] = ()
    sides: Mapping[str, DataFile | pl.DataFrame] = field(default_factory=dict)
    """In place of `others`: the side tables by file name, unread, since they may be huge."""

    @classmethod
    def of(cls, tables: Tables) -> "FoundTables":
        if isinstance(tables, FoundTables):
            return tables
        return replace(cls(**vars(tables)), others={}, sides=tables.others)


def find_tables(path: Path, say: Say | None = None) -> Tables | pl.DataFrame:
    """A competition's tables, or the one labelled table that `path` is or holds.

    `say` is told what was left out of one table; a competition's have notes for that.
    """
    if not path.exists():
        raise DataError(f"{path} does not exist. Give --data a folder, Kaggle's zip or one table.")
    if path.is_file() and path.suffix.lower() != ".zip":
        return read_table(path, say=say)
    files = _opened(_walk(path) if path.is_dir() else members(on_disk(path)))
    tables = [file for file in files if _is_table(file) and _words(file) != ["submission"]]
    if len(tables) == 1 and not _with_role(tables, "test"):
        return read_table(tables[0], say=say)
    if not _is_complete(files):
        _check_archives(_with_role(files, "train|test"))
    sample_file = _sample_file(path, files)
    tables = [file for file in tables if file != sample_file]
    rows: dict[str, int] = {}
    notes: list[str] = []

    def read(file: DataFile, expected: Sequence[str] = ()) -> pl.DataFrame:
        table = read_table(file, expected, notes.append)
        rows[file.name] = table.height
        return table

    main: tuple[DataFile, ...]
    if _with_role(tables, "test"):
        main = (*_main_pair(path, tables), sample_file)
        # Unzipping takes most of the time, and lets other threads run.
        with ThreadPoolExecutor(2) as pool:
            train, test, sample = pool.map(read, main)
    else:
        if (sample := read(sample_file)).is_empty():
            raise DataError(f"{sample_file.name} has no rows. Download or save it again.")
        main = (_labelled_file(path, tables, sample), sample_file)
        train, test = _cut_by_sample(path, tables, read(main[0]), sample)

    sides: dict[str, DataFile] = {}
    answers, unused = None, []
    # Of a table and its own archive or Parquet copy, the plainest is read.
    for file in sorted(files, key=lambda file: (file.suffix in PACKED, file.suffix != ".csv")):
        if file in main or _words(file) == ["submission"]:
            continue
        is_copy = _stem(file) in map(_stem, main) or _place(file) in map(_place, sides.values())
        if _with_role([file], "answer|solution") and not is_copy and loose(USAGE) in _header(file):
            answers = read(file, [*sample.columns, USAGE])
        elif _is_table(file) and not is_copy and not _holds_predictions(file, sample):
            sides[file.name] = file
        else:
            unused.append(file.name)
    names = dict.fromkeys([*(file.name for file in main), *rows])
    counts = listed((f"{name} {rows[name]:,}" for name in names), 30)
    read_notes = (f"Rows read: {counts}.", *sorted(notes))
    return FoundTables(
        train,
        test,
        sample,
        answers=answers,
        unused=tuple(sorted(unused)),
        notes=read_notes,
        sides=sides,
    )


def twin_pattern(stem: str) -> str:
    """What a training file's name has in common with its test file's, such as `*_identity`."""
    return re.sub(r"(train|test)(ing)?", "*", stem.lower())


def _twin_name(name: str) -> str:
    return twin_pattern(stem_of(name))


def _walk(folder: Path) -> list[DataFile]:
    """The files nearest the top that include train, test and the sample, or else all of them."""
    files: list[DataFile] = []
    level = [folder]
    for _ in range(_MAX_DEPTH):
        entries = [entry for each in level for entry in each.iterdir()]
        shown = sorted(entry for entry in entries if not is_hidden(entry.name))
        files += [on_disk(at, at.relative_to(folder).as_posix()) for at in shown if at.is_file()]
        if _is_complete(files):
            break
        level = [entry for entry in shown if entry.is_dir() and os.access(entry, os.R_OK)]
    return files


def _opened(files: list[DataFile]) -> list[DataFile]:
    """Replace zips by their members, smallest first, until train, test and the sample are found."""
    for _ in range(_MAX_BUNDLES):
        bundles = [file for file in files if file.suffix == ".zip" and not _is_table(file)]
        if not bundles or _is_complete(files):
            break
        bundle = min(bundles, key=lambda file: (not _with_role([file], "train|test"), file.size))
        folder = PurePosixPath(bundle.name).parent
        inside = [replace(each, name=str(folder / each.name)) for each in members(bundle)]
        files = [file for file in files if file != bundle] + inside
    return files


def _is_complete(files: list[DataFile]) -> bool:
    tables = [file for file in files if _is_table(file)]
    roles = ("train", "test", "sample|submission|example|benchmark")
    return all(_with_role(tables, role) for role in roles)


def _is_table(file: DataFile) -> bool:
    suffix = _unpacked_name(file.name).suffix.lower()
    if suffix in (".txt", ".dat", ".json"):
        return bool(_with_role([file], "train|test|sample"))
    return suffix in TABLE_SUFFIXES or (not suffix and file.suffix in COMPRESSED)


def stem_of(name: str) -> str:
    return _unpacked_name(name).stem


def _unpacked_name(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    return path.with_suffix("") if path.suffix.lower() in PACKED else path


def _stem(file: DataFile) -> str:
    return stem_of(file.name).lower()


def _place(file: DataFile) -> PurePosixPath:
    """The same for a table and its packed or Parquet copy."""
    return PurePosixPath(file.name).parent / _stem(file)


def _words(file: DataFile) -> list[str]:
    return words(stem_of(file.name))


def _with_role(files: list[DataFile], role: str) -> list[DataFile]:
    """Those with a word in their name that begins as the pattern `role` does."""
    return [file for file in files if any(re.match(role, word) for word in _words(file))]


def _sample_file(path: Path, files: list[DataFile]) -> DataFile:
    tables = [file for file in files if _is_table(file)]
    for pattern in (
        r"^sample ?submissions?$",
        r"(sample|example|format|template).*(sub|entry|solution)|sub.*(sample|example|format|templ)",
        r"^sample$|. ?submission",
    ):
        if found := [file for file in tables if re.search(pattern, " ".join(_words(file)))]:
            return _only(path, "sample submission", found)
    # A host's benchmarks differ only in their predictions.
    if found := [file for file in tables if "benchmark" in _stem(file)]:
        return found[0]
    # Beside any of the above, a file of this name is the user's own.
    if found := [file for file in tables if _words(file) in (["submission"], ["submissions"])]:
        return _only(path, "sample submission", found)
    _check_archives(files)
    raise DataError(
        f"{path} holds no sample submission. Add it under the name sample_submission.csv, or give "
        f"--data one labelled file to practise on. Found: {_names(files)}."
    )


def _check_archives(files: list[DataFile]) -> None:
    if packed := [file for file in files if file.name.lower().endswith(UNSUPPORTED)]:
        raise DataError(f"Archives such as {_names(packed)} are not supported. Unpack them first.")


def _labelled_file(path: Path, tables: list[DataFile], sample: pl.DataFrame) -> DataFile:
    """Where there is no test file, the table that holds what the sample asks for."""
    tables = [file for file in tables if not _with_role([file], "answer|solution|submission")]
    holding = [file for file in tables if loose(sample.columns[-1]) in _header(file)]
    found = _with_role(holding, "train") or holding or _with_role(tables, "train")
    if not found and len(tables) != 1:
        raise _lacking(path, "train", tables)
    return _only(path, "training table", found or tables)


def _cut_by_sample(
    path: Path, tables: list[DataFile], table: pl.DataFrame, sample: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Train and test from one table.

    Test is the rows that the sample names, if their target is empty, or else the sample's keys.
    """
    own = matched(sample.columns, table.columns)
    keys = [
        name
        for name in sample.columns[:-1]
        if name in own and _is_key(sample[name], table[own[name]])
    ]
    keys = keys or sample.columns[:1]
    if keys[0] not in own:
        return table, sample[keys]
    row = pl.struct(pl.col(own[name]).alias(name) for name in keys)
    asked = table.select(row.is_in(sample[keys].to_struct().implode())).to_series()
    train, test = table.filter(~asked), table.filter(asked)
    hidden = [
        name
        for name in table.columns
        if is_missing_mark(test[name]).all() and not is_missing_mark(train[name]).all()
    ]
    if hidden and test.height:
        return train, test.drop(hidden)
    # Unlike a date or several keys, a plain id can't stand in for the columns of a test file.
    is_plain = len(keys) == 1 and not looks_like_dates(sample[keys[0]]).all()
    if test.height or (is_plain and table.width > sample.width):
        raise _lacking(path, "test", tables)
    return table, sample[keys]


def _is_key(in_sample: pl.Series, in_table: pl.Series) -> bool:
    """A column of one value is a placeholder for predictions, unless that is the next time step."""
    if in_sample.n_unique() > 1 or looks_like_dates(in_sample).all():
        return True
    step = in_sample.cast(pl.Int64, strict=False)[0] or 0
    return step > 1 and bool((in_table.cast(pl.Int64, strict=False) <= step).fill_null(False).all())


def _lacking(path: Path, role: str, tables: list[DataFile]) -> DataError:
    return DataError(
        f"{path} holds no table with {role} in its name. Found: {_names(tables)}. "
        "Give --data the folder or zip with all the competition's files."
    )


def _main_pair(path: Path, tables: list[DataFile]) -> tuple[DataFile, DataFile]:
    trains, tests = _with_role(tables, "train"), _with_role(tables, "test")
    if not trains:
        raise _lacking(path, "train", tables)
    pairs = [
        (train, test)
        for train in trains
        for test in tests
        if _twin_name(train.name) == _twin_name(test.name)
    ]
    if not pairs:
        return _only(path, "training table", trains), _only(path, "test table", tests)
    bare = [pair for pair in pairs if len(set(_words(pair[0])) - _FILLERS) == 1]
    # Of several pairs, such as transactions and identities, the others are joined to the largest.
    main = _twin_name(max(bare or pairs, key=lambda pair: pair[0].size)[0].name)
    return (
        _only(path, "training table", [file for file in trains if _twin_name(file.name) == main]),
        _only(path, "test table", [file for file in tests if _twin_name(file.name) == main]),
    )


def _only(path: Path, role: str, found: list[DataFile]) -> DataFile:
    """The one file for a role. A table beside its own archive or its Parquet copy is one file."""
    if len(set(map(_place, found))) == 1:
        unpacked = [file for file in found if file.suffix not in PACKED] or found
        texts = [file for file in unpacked if file.suffix == ".csv"]
        return (texts or unpacked)[0]
    raise DataError(
        f"{path} holds more than one possible {role}: {_names(found)}. "
        "Move or rename all but one, or give --data the folder of one competition."
    )


def _holds_predictions(file: DataFile, sample: pl.DataFrame) -> bool:
    """Whether a table is named like answers or a submission, and has a column that is asked for."""
    named = _with_role([file], "answer|solution|submission|sample|benchmark")
    return bool(named) and not _header(file).isdisjoint(map(loose, sample.columns[1:]))


def _header(file: DataFile) -> set[str]:
    with suppress(DataError):
        if _is_table(file):
            return {loose(name) for name in read_header(file)}
    return set()


def _names(files: list[DataFile]) -> str:
    return listed((file.name for file in files), 8) or "nothing"
