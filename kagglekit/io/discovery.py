"""Which of the files in a folder or zip are train, test, the sample and the answers."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import polars as pl

from kagglekit.contracts.adapter import Tables
from kagglekit.errors import DataError, listed
from kagglekit.io.archives import Stored, is_hidden, members, on_disk
from kagglekit.io.headers import loose, matched, words
from kagglekit.io.numbers import is_missing_mark
from kagglekit.io.tables import TABLE_SUFFIXES, read_header, read_table

USAGE = "Usage"
"""The column of an answers file that says whether a row is Public or Private."""

_PACKED = (".zip", ".gz")
_FILLERS = {"data", "dataset", "set", "table", "full", "features", "values", "x"}
_MAX_DEPTH = 3
_MAX_BUNDLES = 20


def find_tables(path: Path) -> Tables | pl.DataFrame:
    """A competition's tables, or the one labelled table that `path` is or holds."""
    if not path.exists():
        raise DataError(f"{path} does not exist. Give --data a folder, Kaggle's zip or one table.")
    if path.is_file() and path.suffix.lower() != ".zip":
        return read_table(path)
    files = _opened(_walk(path) if path.is_dir() else members(on_disk(path)))
    tables = [file for file in files if _is_table(file) and _words(file) != ["submission"]]
    if len(tables) == 1 and not _with_role(tables, "test"):
        return read_table(tables[0])
    sample_file = _sample_file(path, files)
    tables = [file for file in tables if file != sample_file]
    if len(tables) == 1 and (halves := _cut_by_sample(tables[0], sample_file)):
        return halves
    train_file, test_file = _main_pair(path, tables)
    main = (train_file, test_file, sample_file)
    # Unzipping takes most of the time, and lets other threads run.
    with ThreadPoolExecutor(2) as pool:
        train, test, sample = pool.map(read_table, main)

    keys = {loose(name) for name in [sample.columns[0], *set(sample.columns) & set(test.columns)]}
    others, answers, unused = {}, None, []
    for file in files:
        if file in main or _words(file) == ["submission"]:
            continue
        header = _header(file) if _stem(file) not in map(_stem, main) else set()
        if _with_role([file], "answer|solution") and loose(USAGE) in header:
            answers = read_table(file, [*sample.columns, USAGE])
        elif _adds_columns(file, header, keys, train, test):
            others[file.name] = read_table(file)
        else:
            unused.append(file.name)
    return Tables(train, test, sample, others, answers, tuple(unused))


def twin_name(name: str) -> str:
    """What a training file's name has in common with its test file's."""
    return re.sub(r"train(ing)?|test(ing)?", "*", _stem_of(name).lower())


def _walk(folder: Path) -> list[Stored]:
    """The files nearest the top that include a training table, or else all of them."""
    files: list[Stored] = []
    level = [folder]
    for _ in range(_MAX_DEPTH):
        entries = [Path(entry) for each in level for entry in os.scandir(each)]
        shown = sorted(entry for entry in entries if not is_hidden(entry.name))
        files += [on_disk(at, at.relative_to(folder).as_posix()) for at in shown if at.is_file()]
        if _is_complete(files):
            break
        level = [entry for entry in shown if entry.is_dir() and os.access(entry, os.R_OK)]
    return files


def _opened(files: list[Stored]) -> list[Stored]:
    """Zips give way to their members, the smallest first, until the three tables are in sight."""
    for _ in range(_MAX_BUNDLES):
        bundles = [file for file in files if file.suffix == ".zip" and not _is_table(file)]
        if not bundles or _is_complete(files):
            break
        bundle = min(bundles, key=lambda file: (not _with_role([file], "train|test"), file.size))
        folder = PurePosixPath(bundle.name).parent
        inside = [replace(each, name=str(folder / each.name)) for each in members(bundle)]
        files = [file for file in files if file != bundle] + inside
    return files


def _is_complete(files: list[Stored]) -> bool:
    tables = [file for file in files if _is_table(file)]
    roles = ("train", "test", "sample|submission|example|benchmark")
    return all(_with_role(tables, role) for role in roles)


def _is_table(file: Stored) -> bool:
    name = PurePosixPath(file.name.lower())
    suffix = name.with_suffix("").suffix if name.suffix in _PACKED else name.suffix
    if suffix in (".txt", ".dat", ".json"):
        return bool(_with_role([file], "train|test|sample"))
    return suffix in TABLE_SUFFIXES


def _stem_of(name: str) -> str:
    path = PurePosixPath(name)
    return (path.with_suffix("") if path.suffix.lower() in _PACKED else path).stem


def _stem(file: Stored) -> str:
    return _stem_of(file.name).lower()


def _words(file: Stored) -> list[str]:
    return words(_stem_of(file.name))


def _with_role(files: list[Stored], role: str) -> list[Stored]:
    return [file for file in files if any(re.match(role, word) for word in _words(file))]


def _sample_file(path: Path, files: list[Stored]) -> Stored:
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
    # In a folder, a file of this name is the user's own.
    if found := [file for file in tables if file.nesting and _words(file) == ["submission"]]:
        return _only(path, "sample submission", found)
    raise DataError(
        f"{path} holds no sample submission. Add it under the name sample_submission.csv, or give "
        f"--data one labelled file to practise on. Found: {_names(files)}."
    )


def _cut_by_sample(file: Stored, sample_file: Stored) -> Tables | None:
    """Train and test from one table, in which the host left the test rows' target empty."""
    table, sample = read_table(file), read_table(sample_file)
    own = matched(sample.columns[:1], table.columns).get(sample.columns[0])
    if own is None:
        return None
    asked = table[own].is_in(sample.to_series().implode()).fill_null(False)
    train, test = table.filter(~asked), table.filter(asked)
    hidden = [
        name
        for name in table.columns
        if is_missing_mark(test[name]).all() and not is_missing_mark(train[name]).all()
    ]
    return Tables(train, test.drop(hidden), sample) if hidden and test.height else None


def _main_pair(path: Path, tables: list[Stored]) -> tuple[Stored, Stored]:
    trains, tests = _with_role(tables, "train"), _with_role(tables, "test")
    for role, found in (("train", trains), ("test", tests)):
        if not found:
            raise DataError(
                f"{path} holds no table with {role} in its name. Found: {_names(tables)}. "
                "Give --data the folder or zip with all the competition's files."
            )
    pairs = [
        (train, test)
        for train in trains
        for test in tests
        if twin_name(train.name) == twin_name(test.name)
    ]
    if not pairs:
        return _only(path, "training table", trains), _only(path, "test table", tests)
    bare = [pair for pair in pairs if len(set(_words(pair[0])) - _FILLERS) == 1]
    # Of several pairs, such as transactions and identities, the others are joined to the largest.
    main = twin_name(max(bare or pairs, key=lambda pair: pair[0].size)[0].name)
    return (
        _only(path, "training table", [file for file in trains if twin_name(file.name) == main]),
        _only(path, "test table", [file for file in tests if twin_name(file.name) == main]),
    )


def _only(path: Path, role: str, found: list[Stored]) -> Stored:
    """The one file for a role. A table beside its own archive or its Parquet copy is one file."""
    if len({PurePosixPath(file.name).parent / _stem(file) for file in found}) == 1:
        unpacked = [file for file in found if file.suffix not in _PACKED] or found
        texts = [file for file in unpacked if file.suffix == ".csv"]
        return (texts or unpacked)[0]
    raise DataError(
        f"{path} holds more than one possible {role}: {_names(found)}. "
        "Move or rename all but one, or give --data the folder of one competition."
    )


def _adds_columns(
    file: Stored, header: set[str], keys: set[str], train: pl.DataFrame, test: pl.DataFrame
) -> bool:
    """Whether a table says more about the same rows, and holds no other rows or predictions."""
    if not header & keys or _with_role([file], "answer|solution|submission|sample"):
        return False
    known = {loose(name) for name in train.columns} - keys
    train_only = known - {loose(name) for name in test.columns}
    return not header & train_only and 2 * len(header & known) <= len(header - keys)


def _header(file: Stored) -> set[str]:
    with suppress(DataError):
        if _is_table(file):
            return {loose(name) for name in read_header(file)}
    return set()


def _names(files: list[Stored]) -> str:
    return listed((file.name for file in files), 8) or "nothing"
