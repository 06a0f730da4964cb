"""Which installed libraries a piece of code imports."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import packages_distributions, version
from pathlib import Path

from kagglekit.storage.digests import imported_names, package_files


def core_libraries() -> dict[str, str]:
    """What every Run depends on."""
    python = ".".join(map(str, sys.version_info[:2]))
    return {"python": python, **{name: version(name) for name in ("kagglekit", "numpy", "polars")}}


def libraries_of_files(files: Iterable[Path]) -> dict[str, str]:
    return libraries_of_modules({name for file in files for name in imported_names(file)})


def libraries_of_modules(modules: Iterable[str], follow: bool = False) -> dict[str, str]:
    """By name, with their versions. With `follow`, also those that these modules import.

    A plugin's imports always count, since it is a thin layer over its library.
    """
    found: dict[str, str] = {}
    for package in {module.partition(".")[0] for module in modules} - sys.stdlib_module_names:
        found |= {name: version(name) for name in _distributions().get(package, [])}
        if follow or package.startswith("kagglekit_"):
            imported = {name for file in package_files(package) for name in imported_names(file)}
            others = (name for name in imported if not name.startswith("kagglekit"))
            found |= libraries_of_modules(others)
    return dict(sorted(found.items()))


_distributions = cache(packages_distributions)
