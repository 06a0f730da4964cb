"""A weight function's results and a copy of its file, kept so that it need not run again."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.data.fingerprint import column_digest
from kagglekit.data.weights import weights_of
from kagglekit.extensions import copy_code, is_reference, split_reference
from kagglekit.storage.atomic import atomic
from kagglekit.storage.digests import code_digest, digest
from kagglekit.storage.records import DamagedError, intact, read_record, write_record


def kept_weights(
    home: Path, check: Callable[[str], None], weight: str, rows: pl.DataFrame
) -> np.ndarray:
    """As `weights_of`. `check` raises unless a function may run; it is asked only if one must."""
    if not is_reference(weight):
        return weights_of(weight, rows)
    folder = home / "weights"
    record = folder / f"{digest(weight)[:16]}.json"
    script, name = split_reference(reference := _available_reference(weight, record))
    code = code_digest(script)[:16]
    content = [(each.name, str(each.dtype), column_digest(each).hex()) for each in rows]
    result = folder / f"{digest(code, name, content)[:16]}.npy"
    try:
        with intact(result, ""):
            values, is_new = np.load(result), False
    except DamagedError:
        check(reference)
        values, is_new = weights_of(reference, rows), True
    with suppress(OSError):  # The workspace may be read-only.
        if not (copy := folder / code / script.stem).exists():
            with atomic(copy) as draft:
                copy_code(script, draft)
        write_record(record, {"code": code})
        if is_new:
            with atomic(result) as draft, draft.open("wb") as file:
                np.save(file, values)
    return values


def _available_reference(weight: str, record: Path) -> str:
    """The user's own file, or once that has gone, the copy of it that last ran."""
    if Path(weight.rpartition(":")[0]).expanduser().is_file() or not record.exists():
        return weight
    code = read_record(record, "Delete it, and give --weight again.")["code"]
    stem = Path(weight.rpartition(":")[0]).stem
    return str(record.parent / Path(code).name / stem / Path(weight).name)
