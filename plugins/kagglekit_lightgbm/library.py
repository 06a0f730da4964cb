"""The LightGBM library, loaded without the optional packages that this plugin has no use for."""

import sys
from importlib import import_module
from typing import Any

# LightGBM imports these if it can, which takes most of the time of a small `predict`.
_UNUSED = ("sklearn", "pandas", "pyarrow", "dask", "matplotlib")


def _load() -> Any:
    if any(name in sys.modules for name in ("lightgbm", *_UNUSED)):
        return import_module("lightgbm")
    sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
    try:
        return import_module("lightgbm")
    finally:
        # This copy stays private: other code that imports LightGBM gets a whole one.
        for name in list(sys.modules):
            if name.partition(".")[0] in ("lightgbm", *_UNUSED):
                del sys.modules[name]


lightgbm = _load()
