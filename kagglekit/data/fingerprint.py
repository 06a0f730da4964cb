"""A digest of what tables mean, the same however they were saved and under any polars."""

import hashlib
from collections.abc import Iterable

import polars as pl

from kagglekit.io.headers import loose

_ROWS_AT_ONCE = 500_000


def column_digest(column: pl.Series) -> bytes:
    digest = hashlib.sha256(f"{loose(column.name)}\0{len(column)}\0".encode())
    for start in range(0, len(column), _ROWS_AT_ONCE):
        part = column.slice(start, _ROWS_AT_ONCE)
        if part.dtype == pl.String:
            digest.update(part.fill_null("").str.join("\0").cast(pl.Binary).item())
        else:
            numbers = part.to_physical().cast(pl.Float64).fill_null(float("inf"))
            digest.update((numbers.to_numpy() + 0.0).astype("<f8", copy=False).data)
    return digest.digest()


def fingerprint(*groups: Iterable[bytes]) -> str:
    """Of groups of column digests; the order within a group does not count."""
    return hashlib.sha256(b"\0".join(b"".join(sorted(group)) for group in groups)).hexdigest()
