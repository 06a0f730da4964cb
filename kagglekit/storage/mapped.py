"""A model's table on disk, written once and memory-mapped by every worker."""

import json
from pathlib import Path

import numpy as np

from kagglekit.contracts.series import Series, Timeline
from kagglekit.contracts.table import Table

_SPARSE_PARTS = ("data", "indices", "indptr")
_DESCRIPTIONS = (
    "cardinalities",
    "number_roles",
    "category_roles",
    "number_names",
    "category_names",
)


def write_mapped(table: Table, folder: Path) -> None:
    folder.mkdir()
    arrays = {"numbers": table.numbers, "categories": table.categories}
    if table.sparse is not None:
        arrays |= {part: getattr(table.sparse, part) for part in _SPARSE_PARTS}
    if series := table.series:
        by_row = {name: each for name, each in vars(series).items() if isinstance(each, np.ndarray)}
        arrays |= {f"series-{name}": each for name, each in by_row.items()}
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    records = {
        "columns": {name: getattr(table, name) for name in (*_DESCRIPTIONS, "term_groups")},
        "timeline": series and vars(series.timeline),
        "texts": {name: text.tolist() for name, text in table.texts.items()},
    }
    for name, record in records.items():
        (folder / f"{name}.json").write_text(json.dumps(record), encoding="utf-8")


def read_mapped(folder: Path, with_texts: bool = False) -> Table:
    columns = json.loads((folder / "columns.json").read_bytes())
    texts = json.loads((folder / "texts.json").read_bytes()) if with_texts else {}
    numbers, sparse = mapped(folder / "numbers.npy"), None
    if terms := sum(columns["term_groups"].values()):
        from scipy.sparse import csr_matrix

        parts = tuple(mapped(folder / f"{part}.npy") for part in _SPARSE_PARTS)
        sparse = csr_matrix(parts, shape=(len(numbers), terms))
    return Table(
        numbers,
        mapped(folder / "categories.npy"),
        sparse=sparse,
        series=_read_series(folder),
        term_groups=columns["term_groups"],
        texts={name: np.array(text, object) for name, text in texts.items()},
        **{name: tuple(columns[name]) for name in _DESCRIPTIONS},
    )


def _read_series(folder: Path) -> Series | None:
    if not (saved := json.loads((folder / "timeline.json").read_bytes())):
        return None
    timeline = Timeline(**saved | {name: tuple(saved[name]) for name in ("cycles", "key_names")})
    by_row = {path.stem.removeprefix("series-"): mapped(path) for path in folder.glob("series-*")}
    return Series(timeline, **by_row)


def mapped(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))
