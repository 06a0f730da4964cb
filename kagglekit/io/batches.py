"""A table of any size as a series of frames, so that it is never in memory whole."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain, pairwise
from pathlib import PurePosixPath
from typing import IO, Any

import polars as pl

from kagglekit.errors import DataError
from kagglekit.io.archives import COMPRESSED, DataFile, members, readable
from kagglekit.io.delimited import read_delimited
from kagglekit.io.headers import name_columns
from kagglekit.io.remarks import without_remarks
from kagglekit.io.tables import DELIMITED, PANDAS_INDEX, PARQUET, Say, read_table, say_left_out

BATCH_BYTES = 2**25
_BATCH_CELLS = 10**7


def read_batches(file: DataFile, say: Say) -> Iterator[pl.DataFrame]:
    """Text files give text. A large Parquet file keeps its types."""
    inner = PurePosixPath(file.name).with_suffix("")
    if file.suffix == ".zip" and len(inside := members(file)) == 1:
        yield from read_batches(inside[0], say)
    elif file.suffix in COMPRESSED and inner.suffix.lower() in DELIMITED:
        yield from _text_batches(str(inner), file, COMPRESSED[file.suffix], say)
    elif file.suffix in DELIMITED:
        yield from _text_batches(file.name, file, nullcontext, say)
    elif file.suffix in PARQUET and file.size > BATCH_BYTES // 8:
        yield from _parquet_batches(file)
    else:
        yield read_table(file, say=say)


def _text_batches(
    name: str, file: DataFile, unpack: Callable[..., Any], say: Say
) -> Iterator[pl.DataFrame]:
    with readable(file.name), file.open() as packed, unpack(packed) as stream:
        blocks = _whole_rows(stream)
        head = next(blocks, b"")
        header, names = head[: head.find(b"\n") + 1], list[str]()
        for block, following in pairwise(chain([head], blocks, [None])):
            assert block is not None
            batch, quirks = read_delimited(name, header + block if names else block, names, ())
            if not set(names) <= set(batch.columns):
                raise DataError(f"{name} is large, so its first line must be its header.")
            batch, remarks = without_remarks(
                name, batch[names] if names else batch, names, not names, following is None
            )
            say_left_out(name, quirks + remarks, say)
            names = names or batch.columns
            yield batch


def _whole_rows(stream: IO[bytes]) -> Iterator[bytes]:
    while block := stream.read(BATCH_BYTES):
        lines, quotes = [block], block.count(b'"')
        # A quoted value may span lines.
        while (quotes % 2 or not lines[-1].endswith(b"\n")) and (line := stream.readline()):
            lines.append(line)
            quotes += line.count(b'"')
        yield b"".join(lines)


def _parquet_batches(file: DataFile) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with readable(file.name), file.open() as stream:
            stored = pq.ParquetFile(stream)
            columns = [name for name in stored.schema_arrow.names if name != PANDAS_INDEX]
            names = name_columns(file.name, columns, ())[0]
            for batch in stored.iter_batches(_BATCH_CELLS // len(names), columns=columns):
                yield pl.DataFrame(batch.rename_columns(names))
    except pa.ArrowException as error:
        raise DataError(f"{file.name} is not a whole Parquet file. Get it again.") from error
