"""The code that an export must bring along: ours, the user's, and what Kaggle's image lacks."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import (
    Distribution,
    PackageNotFoundError,
    distribution,
    packages_distributions,
)
from importlib.util import find_spec
from pathlib import Path

from kagglekit.exporting.functions import imported_by
from kagglekit.storage.digests import code_files, imported_names, package_files
from kagglekit.user_code import Code

# Kaggle's image has these, and they read what their other versions wrote. scikit-learn is not
# among them: its pickles open only in the version that made them.
_IN_IMAGE = {
    *("numpy", "pandas", "polars", "pyarrow", "scipy", "numba", "statsmodels"),
    *("lightgbm", "xgboost", "xgboost-cpu", "catboost", "keras", "tensorflow", "tensorflow-cpu"),
    *("torch", "torchvision", "jax", "jaxlib", "transformers", "sentence-transformers"),
    *("huggingface-hub", "protobuf", "flatbuffers", "sympy"),
    *("cloudpickle", "joblib", "psutil", "rich", "threadpoolctl", "filelock", "jinja2"),
    *("matplotlib", "seaborn", "plotly", "requests", "tqdm", "packaging", "setuptools"),
    *("python-dateutil", "six", "typing-extensions"),
}
_IMAGE_PLATFORM = "x86_64-linux-gnu"
_WHEEL_PLATFORMS = ("manylinux2014_x86_64", *(f"manylinux_2_{n}_x86_64" for n in range(17, 36)))
_UNUSED = ("__pycache__", "tests")
_ANY_PYTHON = "any"


def modules_used(code: Code) -> set[str]:
    """The top-level modules that it imports, apart from those that a Run keeps a copy of."""
    if code.entry:
        return {re.split(r"[.:\s]", code.entry)[0]}
    if script := code.script:
        files = code_files(script)
        beside = {file.relative_to(script.parent).parts[0].removesuffix(".py") for file in files}
        return {name for file in files for name in imported_names(file)} - beside
    return {str(name).partition(".")[0] for name in imported_by(code.load())}


def copy_sources(modules: Iterable[str], folder: Path) -> dict[str, Distribution]:
    """Copy kagglekit, plugins and the user's modules. Returns the libraries that these import."""
    owners, libraries = packages_distributions(), dict[str, Distribution]()
    _copy_source("kagglekit", folder)
    seen = {"kagglekit", "__main__", *sys.stdlib_module_names}
    for module in (due := sorted(modules)):
        if module in seen or module.startswith("_kagglekit_"):
            continue
        seen.add(module)
        if module in owners and "kagglekit" not in owners[module]:
            libraries |= dict(each for name in owners[module] for each in _with_required(name))
        elif files := package_files(module):
            _copy_source(module, folder)
            due += [name for file in files for name in imported_names(file)]
    return libraries


def copy_library(library: Distribution, folder: Path, python: str) -> str | None:
    """Into a subfolder for each build. Returns why there is none for Kaggle's `python`, if so."""
    files = [
        file
        for file in library.files or []
        if file.parts[0] != ".." and not set(file.parts[:-1]) & set(_UNUSED)
    ]
    is_compiled = any({".so", ".pyd"} & set(file.suffixes) for file in files)
    build = sysconfig.get_config_var("SOABI") or "" if is_compiled else _ANY_PYTHON
    # Conda's builds link to libraries elsewhere in their environment.
    from_wheel = (library.read_text("INSTALLER") or "").strip() != "conda"
    if not is_compiled or (from_wheel and build.endswith(_IMAGE_PLATFORM)):
        for file in files:
            (copy := folder / build / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(str(file.locate()), copy)
    wanted = folder / f"cpython-{python.replace('.', '')}-{_IMAGE_PLATFORM}"
    return _fetch(library, wanted, python) if is_compiled and not wanted.exists() else None


def _fetch(library: Distribution, folder: Path, python: str) -> str | None:
    command = [sys.executable, "-m", "pip", "install", f"{library.name}=={library.version}"]
    command += ["--target", str(folder), "--python-version", python, "--only-binary", ":all:"]
    command += [f"--platform={each}" for each in _WHEEL_PLATFORMS]
    command += ["--no-deps", "--no-compile", "--retries", "1", "--disable-pip-version-check"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        return done.stderr.strip().rpartition("\n")[2]
    for unused in list(folder.glob("*/**/tests")):
        shutil.rmtree(unused, ignore_errors=True)
    return None


def _copy_source(module: str, folder: Path) -> None:
    spec = find_spec(module)
    assert spec
    folder.mkdir(parents=True, exist_ok=True)
    if not spec.submodule_search_locations:
        shutil.copy(spec.origin or "", folder)
    for package in spec.submodule_search_locations or []:
        unused = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(package, folder / module, ignore=unused, dirs_exist_ok=True)


def _with_required(name: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, Distribution]]:
    name = re.sub(r"[-_.]+", "-", name).lower()
    if name in (*_IN_IMAGE, *above, "kagglekit"):
        return
    with suppress(PackageNotFoundError):  # It is required on other systems only.
        yield name, (library := distribution(name))
        for line in library.requires or []:
            if not re.search(r"\bextra\s*==", line):
                yield from _with_required(re.split(r"[^\w.-]", line)[0], (*above, name))
