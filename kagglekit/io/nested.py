"""JSON in its usual layouts, and nested columns, as flat tables."""

import io
import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from kagglekit.errors import DataError

_MOST_PLACES = 4096


def read_json(file: str, data: bytes) -> pl.DataFrame:
    """A list of records, a record on each line, or an object as pandas writes one."""
    try:
        records = _records(_parsed(data.decode("utf-8-sig")))
        if records and all(isinstance(record, dict) for record in records):
            text = json.dumps(records, ensure_ascii=False)
            return pl.read_json(io.BytesIO(text.encode()), infer_schema_length=None)
    except json.JSONDecodeError as error:
        raise DataError(
            f"{file}, line {error.lineno}: not valid JSON ({error.msg}). Mend that line."
        ) from error
    except (pl.exceptions.PolarsError, ValueError, TypeError, RuntimeError) as error:
        raise DataError(f"{file} is JSON, but no table in UTF-8. Save it as CSV.") from error
    raise DataError(f"{file} is JSON, but holds no rows with named values. Save it as CSV.")


def flattened(column: pl.Series) -> Iterator[pl.Series]:
    """A column for each field, and for each place in lists of numbers. Other lists become text."""
    name, dtype = column.name, column.dtype
    if isinstance(dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from flattened(field.alias(f"{name}.{field.name}"))
    elif isinstance(dtype, pl.Array):
        yield from flattened(column.arr.to_list())
    elif not isinstance(dtype, pl.List):
        yield column
    elif isinstance(dtype.inner, pl.Struct):
        for member in dtype.inner.fields:
            values = column.list.eval(pl.element().struct.field(member.name))
            yield from flattened(values.alias(f"{name}.{member.name}"))
    elif dtype.inner.is_nested():
        yield from flattened(column.list.eval(pl.element().explode().drop_nulls()))
    elif dtype.inner.is_numeric():
        yield from _numbers(column)
    else:
        yield column.cast(pl.List(pl.String)).list.join(", ")


def _numbers(lists: pl.Series) -> Iterator[pl.Series]:
    """Every list gets summaries, so that two files agree on some columns whatever their lengths."""
    for summary in ("len", "mean", "min", "max"):
        yield getattr(lists.list, summary)().alias(f"{lists.name}.{summary}")
    lengths = lists.list.len().drop_nulls().unique()
    if len(lengths) == 1 and lengths[0] <= _MOST_PLACES:
        for place in range(lengths[0]):
            yield lists.list.get(place, null_on_oob=True).alias(f"{lists.name}.{place}")


def _parsed(text: str) -> Any:
    decoder = json.JSONDecoder(parse_constant=lambda _: None)
    values, at = [], len(text) - len(text.lstrip())
    while at < len(text):
        value, at = decoder.raw_decode(text, at)
        values.append(value)
        while text[at : at + 1].isspace():
            at += 1
    return values[0] if len(values) == 1 else values


def _records(parsed: Any) -> list[Any]:
    if not isinstance(parsed, dict):
        return list(parsed)
    if parsed.keys() >= {"columns", "data"}:
        return [dict(zip(parsed["columns"], row, strict=True)) for row in parsed["data"]]
    values = list(parsed.values())
    lists = [each for each in values if isinstance(each, list)]
    if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict):
        return lists[0]
    if len(lists) == len(values):
        return [dict(zip(parsed, row, strict=True)) for row in zip(*lists, strict=True)]
    if not all(isinstance(each, dict) for each in values):
        return [parsed]
    inner = list(dict.fromkeys(key for each in values for key in each))
    # Of the two levels of keys, the rows' are the numbered ones, or else the more numerous.
    numbered = [all(key.isdigit() for key in keys) for keys in (parsed, inner)]
    if (numbered[0], len(parsed)) > (numbered[1], len(inner)):
        return [{"": label, **row} for label, row in parsed.items()]
    return [{"": label, **{name: parsed[name].get(label) for name in parsed}} for label in inner]
