"""Fingerprints of content. None depends on where a file lies."""

import ast
import hashlib
import json
import os
import re
import sysconfig
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# Before Python 3.11.8, `ast.parse` can fail when two threads are in it.
_PARSING = threading.Lock()


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_files(script: Path) -> list[Path]:
    """A script, and the modules and packages beside it that it imports, directly or not."""
    found, seen = [script], set[str]()
    for file in found:
        for name in imported_names(file):
            if name not in seen:
                seen.add(name)
                package = sorted((script.parent / name).rglob("*.py"))
                found += filter(Path.is_file, [script.with_name(f"{name}.py"), *package])
    return list(dict.fromkeys(found))


def code_digest(script: Path) -> str:
    return digest([file_digest(file) for file in code_files(script)])


def package_files(module: str) -> list[Path]:
    """The source of a module, or of a package with all that is in it. Runs none of it."""
    spec = find_spec(module)
    if spec is None:
        return []
    if folders := spec.submodule_search_locations:
        return sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    origin = Path(spec.origin or "")
    return code_files(origin) if origin.suffix == ".py" else []


def package_digest(module: str) -> str:
    return digest([file_digest(file) for file in package_files(module)])


@cache
def loaded_digest(module: str) -> str:
    """`package_digest` as this process first saw it: a later edit does not change what it runs."""
    return package_digest(module)


def is_own(file: str) -> bool:
    """Whether a source file is the user's, rather than Python's, a library's or kagglekit's."""
    others = ("<", sysconfig.get_path("stdlib"), f"{Path(__file__).parents[1]}{os.sep}")
    return not file.startswith(others) and not re.search("(site|dist)-packages", file)


def strings_in(file: Path) -> list[str]:
    constants = (node.value for node in _nodes(file) if isinstance(node, ast.Constant))
    return [each for each in constants if isinstance(each, str)]


def imported_names(file: Path) -> list[str]:
    nodes = _nodes(file)
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return [name.partition(".")[0] for name in names]


def _nodes(file: Path) -> list[ast.AST]:
    try:
        with _PARSING:
            return list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError:  # Reported, with its line, by whoever runs the file.
        return []
