"""A new package for someone's own model, features or competition."""

import builtins
import keyword
import re
from pathlib import Path
from string import Template

from kagglekit import extensions
from kagglekit.errors import KagglekitError, nearest
from kagglekit.storage.atomic import atomic

_TEMPLATES = Path(__file__).with_name("templates")
# The new class must not hide a built-in, or a name that the templates import.
_RESERVED = {
    *("Adapter", "AdapterChecks", "Tables", "Feature", "FeatureChecks", "Frame"),
    *("Model", "ModelChecks", "ModelError", "Context", "Matrix", "Plan", "Range"),
    *("Rows", "Shape", "Table"),
    *dir(builtins),
}


def new_package(kind: str, name: str, parent: str | Path = ".") -> Path:
    """Write a package that installs and passes its tests as it is, and return its folder."""
    if kind not in extensions.GROUPS:
        raise KagglekitError(f"There is no kind {kind!r}. {nearest(kind, extensions.GROUPS)}")
    if not re.fullmatch(r"[A-Za-z0-9]+([-_ ][A-Za-z0-9]+)*", name):
        raise KagglekitError(
            f"{name!r} can't name a package. Use letters, digits and hyphens, as in my-{kind}."
        )
    words = re.split(r"[-_ ]", name.lower())
    name, module = "-".join(words), "_".join(["kagglekit", *words])
    for group in extensions.GROUPS.values():
        for entry in (each for claims in extensions.installed(group).values() for each in claims):
            if entry.name == name or entry.module == module:
                raise KagglekitError(
                    f"The name {name} is taken by {extensions.package_of(entry)}. Choose another."
                )
    folder = Path(parent).expanduser() / f"kagglekit-{name}"
    if folder.exists():
        raise KagglekitError(f"{folder} exists already. Move it, or choose another name.")

    title = "".join(word.capitalize() for word in words)
    if not title.isidentifier() or keyword.iskeyword(title) or title in _RESERVED:
        title = f"My{title}"
    values = {
        "name": name,
        "module": module,
        "title": title,
        "kind": kind,
        "group": extensions.GROUPS[kind],
    }
    files = {
        "pyproject.toml": "pyproject.toml.txt",
        "README.md": f"{kind}/README.md.txt",
        f"{module}/__init__.py": f"{kind}/source.py.txt",
        f"tests/test_{module}.py": f"{kind}/tests.py.txt",
    }
    with atomic(folder) as draft:
        for path, template in files.items():
            text = Template((_TEMPLATES / template).read_text(encoding="utf-8")).substitute(values)
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_text(text, encoding="utf-8")
    return folder
