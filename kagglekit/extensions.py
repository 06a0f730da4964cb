"""Other people's code: entry points, and `file.py:name` references."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from kagglekit.errors import DataError, KagglekitError, nearest
from kagglekit.storage.digests import code_digest, code_files, is_own

MODELS = "kagglekit.models"
FEATURES = "kagglekit.features"
COMPETITIONS = "kagglekit.competitions"
GROUPS = {"model": MODELS, "feature": FEATURES, "competition": COMPETITIONS}


def installed(group: str) -> dict[str, list[EntryPoint]]:
    """Each name with the packages that claim it. Reads metadata only."""
    claims: dict[str, list[EntryPoint]] = {}
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        claims.setdefault(entry.name, []).append(entry)
    return claims


def package_of(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module


def find_entry(group: str, name: str) -> EntryPoint | None:
    claims = installed(group).get(name, [])
    if len(claims) > 1:
        packages = " and ".join(map(package_of, claims))
        raise KagglekitError(f"The name {name!r} is claimed by {packages}. Uninstall one of them.")
    return claims[0] if claims else None


def is_reference(text: str) -> bool:
    return ".py:" in text or text.endswith(".py")


def split_reference(reference: str) -> tuple[Path, str]:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name:
        raise DataError(f"{reference!r} does not name a thing in a file. Write it as file.py:name.")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise DataError(f"There is no file {path}. Check the path in {reference!r}.")
    return path, name


def load_reference(reference: str) -> Any:
    """The object that `path/to/file.py:name` names. The file may import its neighbours."""
    path, name = split_reference(reference)
    # The module is named by its content, so an edit loads afresh and a copy opens its pickles.
    module_name = f"_kagglekit_{code_digest(path)[:12]}"
    if module_name not in sys.modules:
        spec = spec_from_file_location(module_name, path)
        assert spec is not None
        module = sys.modules[module_name] = module_from_spec(spec)
        try:
            with _among_its_neighbours(path), blamed_on(f"Loading {path.name}"):
                # Not through the loader, whose bytecode cache misses an edit within one second.
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except KagglekitError:
            del sys.modules[module_name]
            raise
    names = vars(sys.modules[module_name])
    if name not in names:
        public = [each for each in names if not each.startswith("_")]
        raise DataError(f"{path.name} defines no {name!r}. {nearest(name, public)}")
    return names[name]


def copy_code(script: Path, folder: Path) -> Path:
    """Copy a script, with the neighbours that it imports, and return where the copy is."""
    for file in code_files(script):
        copy = folder / file.relative_to(script.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())
    return folder / script.name


@contextmanager
def _among_its_neighbours(script: Path) -> Iterator[None]:
    """Let a script import the modules beside it, and not namesakes such as a Run's older copy."""
    folder, neighbours = str(script.parent), code_files(script)[1:]
    names = {file.relative_to(folder).parts[0].removesuffix(".py") for file in neighbours}
    for name, module in list(sys.modules.items()):
        beside = name.partition(".")[0] in names and not name.startswith(("_", "kagglekit"))
        if beside and is_own(getattr(module, "__file__", None) or ""):
            del sys.modules[name]
    invalidate_caches()
    if folder not in sys.path:
        sys.path.append(folder)
    if neighbours:
        sys.path.insert(0, folder)
    try:
        yield
    finally:
        if neighbours:
            sys.path.remove(folder)


def explain(error: BaseException) -> str:
    """An exception in one line, with the last place in the author's own code that it passed."""
    own = [each for each in traceback.extract_tb(error.__traceback__) if is_own(each.filename)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error).strip()}{place}"


@contextmanager
def blamed_on(step: str) -> Iterator[None]:
    """Turn an exception in someone else's code into a message that says whose it is."""
    try:
        yield
    except KagglekitError:
        raise
    except Exception as error:
        raise DataError(f"{step} failed with {explain(error)}. Mend it and run again.") from error
