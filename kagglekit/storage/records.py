"""Reading back what kagglekit stored."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kagglekit.errors import DataError, KagglekitError
from kagglekit.storage.atomic import write_json

FORMAT = 2


class DamagedError(DataError):
    """A stored file is missing or no longer what was written."""


@contextmanager
def intact(path: Path, remedy: str) -> Iterator[None]:
    """Turn any failure to read `path` into a message. Damage shows as errors of many types."""
    try:
        yield
    except (KagglekitError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise DamagedError(f"{path} is damaged ({error}). {remedy}") from error


def write_record(path: Path, fields: dict[str, Any]) -> None:
    write_json(path, {"format": FORMAT, **fields})


def read_record(path: Path, remedy: str) -> dict[str, Any]:
    with intact(path, remedy):
        fields = json.loads(path.read_bytes())
        if fields.pop("format") > FORMAT:
            raise DataError(f"{path} was written by a later kagglekit. Upgrade to open it.")
        return fields


def as_json(value: Any) -> Any:
    """As JSON can hold it: NumPy's values as plain ones, and other objects as they print."""
    return json.loads(json.dumps(value, default=_spelled, skipkeys=True))


def _spelled(thing: object) -> object:
    import numpy as np

    if isinstance(thing, np.generic | np.ndarray):
        return thing.tolist()
    return re.sub(r" at 0x\w+", "", repr(thing))
