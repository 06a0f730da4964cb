"""Functions from a notebook are pickled as bytecode, which only the same Python can run.

An export stores their source in its place, wherever the source can still be found.
"""

import ast
import dis
import gzip
import io
import linecache
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

_BYTECODE_MARK = b"CodeType"
_DEFINITIONS = (ast.FunctionDef, ast.Lambda)


def is_pickle(path: Path) -> bool:
    return path.name.endswith((".pickle", ".pickle.gz"))


def make_portable(path: Path, load_modules: Callable[[], object]) -> list[str]:
    """Rewrite a pickle that holds bytecode. Returns the functions whose source was not found."""
    is_packed = path.suffix == ".gz"
    content = gzip.decompress(path.read_bytes()) if is_packed else path.read_bytes()
    if _BYTECODE_MARK not in content:
        return []
    load_modules()
    pickler = _SourcePickler(file := io.BytesIO())
    pickler.dump(pickle.loads(content))
    path.write_bytes(gzip.compress(file.getvalue(), 1, mtime=0) if is_packed else file.getvalue())
    return pickler.without_source


def imported_by(thing: object) -> set[str]:
    """The modules that its pickle needs: those that it names, and those that its code imports."""
    (pickler := _ImportFinder()).dump(thing)
    return pickler.modules


def compiled(source: str) -> CodeType:
    """The code of the one function that `source` defines inside its outer function."""
    [outer] = _inner(compile(source, "<exported>", "exec", dont_inherit=True))
    return _inner(outer)[-1]


class _ImportFinder(cloudpickle.Pickler):
    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.modules: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        reduced = super().reducer_override(thing)
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
        elif isinstance(thing, CodeType):
            steps = dis.get_instructions(thing)
            self.modules |= {each.argval for each in steps if each.opname == "IMPORT_NAME"}
        elif isinstance(thing, type | FunctionType) and reduced is NotImplemented:
            self.modules.add(thing.__module__)
        return reduced


class _SourcePickler(cloudpickle.Pickler):
    """Pickles code as its source, which it looks for in scripts and in this notebook's cells."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        # Cells are in linecache without a modification time.
        self._places = {name for name, entry in linecache.cache.items() if entry[1:2] == (None,)}
        self.without_source: list[str] = []

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, FunctionType) and thing.__globals__.get("__spec__") is None:
            self._places.add(thing.__globals__.get("__file__") or "")
        elif isinstance(thing, CodeType):
            found = {source for place in self._places for source in _sources(thing, place)}
            if len(found) == 1:
                return compiled, (found.pop(),)
            self.without_source.append(thing.co_qualname)
        return super().reducer_override(thing)


def _sources(code: CodeType, place: str) -> Iterator[str]:
    """The matching functions in a file, each alone: the rest may hold secrets such as a key."""
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(place)))):
            if isinstance(node, _DEFINITIONS) and getattr(node, "name", "<lambda>") == code.co_name:
                source = _enclosed(node, code.co_freevars)
                if _outline(compiled(source)) == _outline(code):
                    yield source


def _enclosed(node: ast.FunctionDef | ast.Lambda, free: tuple[str, ...]) -> str:
    """Its source, inside an outer function that binds its free variables."""
    outer: Any = ast.parse(f"def outer({', '.join(free)}): pass").body[0]
    outer.body = [ast.Expr(node) if isinstance(node, ast.Lambda) else node]
    if isinstance(node, ast.FunctionDef) and node.name not in free:
        outer.body.insert(0, ast.Global([node.name]))
    return ast.unparse(outer)


def _outline(code: CodeType) -> list[Any]:
    """Enough to notice an edit. Whole bytecode would differ with where it was compiled."""
    constants = [each for each in code.co_consts if not isinstance(each, CodeType)]
    names = [code.co_name, code.co_names, code.co_varnames, code.co_freevars]
    steps = [
        (step.opname, step.arg)
        for step in dis.get_instructions(code)
        if step.opname.startswith(("BINARY", "COMPARE", "UNARY", "LOAD_FAST", "LOAD_CONST"))
    ]
    return [names, constants, steps, list(map(_outline, _inner(code)))]


def _inner(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]
