"""Functions and estimators handed over in memory, as from a notebook."""

import hashlib
import io
import pickle
import sys
import types
from typing import Any

import cloudpickle

from kagglekit.errors import DataError
from kagglekit.files.digests import digest, loaded_digest, package_digest

unpack = pickle.loads


def pack(thing: object) -> bytes:
    try:
        return cloudpickle.dumps(thing)
    except (pickle.PicklingError, TypeError) as error:
        raise DataError(
            f"{thing!r} can't be stored or sent to a worker: {error}. "
            "Put it in a file and name it as file.py:name."
        ) from error


def object_digest(thing: object) -> str:
    """Of an object's state and code, and the source of the package that defines it."""
    content = io.BytesIO()
    _Describer(content).dump(thing)
    home = str(getattr(thing, "__module__", "")).partition(".")[0]
    importable = home != "__main__" and getattr(sys.modules.get(home), "__spec__", None)
    source = [loaded_digest(home), package_digest(home)] if importable else []
    _Describer(content).dump(getattr(thing, "__code__", None))
    return digest(hashlib.sha256(content.getvalue()).hexdigest(), source)


class _Describer(cloudpickle.Pickler):
    """Leaves out a function's file name, which in a notebook changes with every kernel."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.CodeType):
            return tuple, ((thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames),)
        return super().reducer_override(thing)
