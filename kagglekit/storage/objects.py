"""Functions and estimators handed over in memory, as from a notebook."""

import hashlib
import io
import pickle
import sys
import types
from pathlib import PurePath
from typing import Any

import cloudpickle

from kagglekit.errors import DataError
from kagglekit.storage.digests import digest, is_own, loaded_digest, package_digest

unpack = pickle.loads

# What Python adds to a class by itself, some of it only once the class has been used.
_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl"}


def pack(thing: object) -> bytes:
    try:
        return cloudpickle.dumps(thing)
    except (pickle.PicklingError, TypeError) as error:
        raise DataError(
            f"{thing!r} can't be stored or sent to a worker: {error}. "
            "Put it in a file and name it as file.py:name."
        ) from error


def object_digest(thing: object) -> str:
    """Of an object's state and code, its package, and the user's modules that it refers to."""
    content, referred = _described(thing)
    modules = {_package(each) for each in referred if is_own(_file_of(each))}
    modules.add(_package(getattr(thing, "__module__", "")))
    source = [
        (loaded_digest(name), package_digest(name))
        for name in sorted(modules - {"__main__"})
        if getattr(sys.modules.get(name), "__spec__", None) and not name.startswith("_kagglekit_")
    ]
    return digest(hashlib.sha256(content).hexdigest(), source)


def modules_of(thing: object) -> set[str]:
    """The modules of the functions and classes that an object is made of."""
    return _described(thing)[1]


def strings_of(thing: object) -> set[str]:
    """The strings and paths in an object's code, and in the variables that it refers to."""
    found = set()

    class Collector(_Describer):
        def persistent_id(self, each: object) -> None:
            if isinstance(each, str | PurePath):
                found.add(str(each))

    Collector(io.BytesIO()).dump((thing, getattr(thing, "__code__", None)))
    return found


def _described(thing: object) -> tuple[bytes, set[str]]:
    describer = _Describer(content := io.BytesIO())
    describer.dump((thing, getattr(thing, "__code__", None)))
    return content.getvalue(), describer.modules


class _Describer(cloudpickle.Pickler):
    """Pickles for a digest, less what each notebook kernel changes: file names and class tags."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.CodeType):
            return tuple, ((thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames),)
        if isinstance(thing, types.ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, type | types.FunctionType):
            self.modules.add(thing.__module__)
        if isinstance(thing, type) and thing.__module__ == "__main__":
            members = [(key, vars(thing)[key]) for key in sorted(vars(thing).keys() - _BOOKKEEPING)]
            return str, (thing.__qualname__,), (thing.__bases__, members)
        return super().reducer_override(thing)


def _package(module: object) -> str:
    return str(module).partition(".")[0]


def _file_of(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or "<none>"
