"""Fitted state in open formats: a zip of JSON, NumPy arrays and Arrow tables."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

_LEAF = "\0file"


def write_state(path: Path, state: Any) -> None:
    """`state` is JSON, any of whose values may be an array, a polars frame or a series."""
    with zipfile.ZipFile(path, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            content = io.BytesIO()
            if isinstance(value, np.ndarray):
                np.save(content, value, allow_pickle=False)
                ending = "npy"
            else:
                pl.DataFrame(value).write_ipc(content, compression="lz4")
                ending = "series.arrow" if isinstance(value, pl.Series) else "arrow"
            name = f"{len(archive.filelist)}.{ending}"
            archive.writestr(zipfile.ZipInfo(name), content.getbuffer())
            return {_LEAF: name}

        archive.writestr(zipfile.ZipInfo("state.json"), json.dumps(state, default=store))


def read_state(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:

        def restore(fields: dict[str, Any]) -> Any:
            if not (name := fields.get(_LEAF)):
                return fields
            content = io.BytesIO(archive.read(name))
            if name.endswith(".npy"):
                return np.load(content)
            table = pl.read_ipc(content)
            return table.to_series() if name.endswith(".series.arrow") else table

        return json.loads(archive.read("state.json"), object_hook=restore)
