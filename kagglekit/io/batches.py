"""A table of any size as a series of frames, of which only one is in memory at a time."""

import io
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

import polars as pl

from kagglekit.errors import DataError
from kagglekit.io.archives import COMPRESSED, Stored, members, readable
from kagglekit.io.delimited import read_delimited
from kagglekit.io.headers import name_columns
from kagglekit.io.tables import Say, read_table

BATCH_BYTES = 2**25
_BATCH_CELLS = 10**7
_TEXT = (".csv", ".tsv")


def read_batches(file: Stored, say: Say) -> Iterator[pl.DataFrame]:
    """Text files give text. A large Parquet file keeps its types."""
    inner = PurePosixPath(file.name).with_suffix("")
    if file.suffix == ".zip" and len(inside := members(file)) == 1:
        yield from read_batches(inside[0], say)
    elif file.suffix in COMPRESSED and inner.suffix.lower() in _TEXT:
        yield from _text_batches(str(inner), file, COMPRESSED[file.suffix], say)
    elif file.suffix in _TEXT:
        yield from _text_batches(file.name, file, nullcontext, say)
    elif file.suffix in (".parquet", ".pq") and file.size > BATCH_BYTES // 8:
        yield from _parquet_batches(file)
    else:
        yield read_table(file, say=say)


def _text_batches(
    name: str, file: Stored, unpack: Callable[..., Any], say: Say
) -> Iterator[pl.DataFrame]:
    with readable(file.name), file.open() as packed, unpack(packed) as stream:
        blocks = _whole_rows(stream)
        head = next(blocks, b"")
        first = read_table(Stored(name, len(head), partial(io.BytesIO, head)), say=say)
        yield first
        for block in blocks:
            batch = read_delimited(name, head[: head.find(b"\n") + 1] + block, first.columns, ())[0]
            if not set(first.columns) <= set(batch.columns):
                raise DataError(f"{name} is large, so its first line must be its header.")
            yield batch[first.columns]


def _whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    while block := stream.read(BATCH_BYTES):
        lines, quotes = [block], block.count(b'"')
        # A quoted value may span lines.
        while (quotes % 2 or not lines[-1].endswith(b"\n")) and (line := stream.readline()):
            lines.append(line)
            quotes += line.count(b'"')
        yield b"".join(lines)


def _parquet_batches(file: Stored) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with readable(file.name), file.open() as stream:
            stored = pq.ParquetFile(stream)
            columns = [name for name in stored.schema_arrow.names if name != "__index_level_0__"]
            names = name_columns(file.name, columns, ())[0]
            for batch in stored.iter_batches(_BATCH_CELLS // len(names), columns=columns):
                yield pl.DataFrame(batch.rename_columns(names))
    except pa.ArrowException as error:
        raise DataError(f"{file.name} is not a whole Parquet file. Get it again.") from error
