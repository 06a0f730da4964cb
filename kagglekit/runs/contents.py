"""What a Run's folder says about its fits. Only records are read, so none of its code runs."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kagglekit.execution.logs import FIT_LOG
from kagglekit.features.calling import read_schema
from kagglekit.features.encoding import Encoding
from kagglekit.features.target.left_out import left_out_by
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.records import intact

FROM_DATA = "data"
_REMEDY = "Remove this Run and train it again."


@dataclass(frozen=True)
class FeatureUse:
    """A column that a Run's models saw."""

    name: str
    source: str
    """`FROM_DATA`, or the block or function that made it. Empty where that was not recorded."""
    importance: float | None
    """Its share as the models themselves measure it; None if they don't."""


def models_behind(store: RunStore, run: Run, weight: float = 1) -> Iterator[tuple[Run, float]]:
    """The fitted Runs at the bottom of a blend or a search, with their weights in it."""
    if run.kind in ("blend", "tuned"):
        for member, share in run.members.items():
            yield from models_behind(store, store.read(member), weight * abs(share))
    elif run.kind != "import":
        yield run, weight


def insight_of(store: RunStore, run: Run) -> dict[str, Any]:
    """A fitted Run's `importance` by column, and the learning curves of its `fits`."""
    with intact(path := store.folder(run.id) / "insight.json", _REMEDY):
        return json.loads(path.read_bytes())


def features_of(store: RunStore, run: Run) -> list[FeatureUse]:
    """The most important first. A blend's are its members', by weight."""
    sources: dict[str, str] = {}
    shares: dict[str, float] = defaultdict(float)
    for model, weight in models_behind(store, run):
        with intact(folder := store.folder(model.id) / "features", _REMEDY):
            sources = _column_sources(model, folder) | sources
        for name, share in insight_of(store, model)["importance"].items():
            # Every model has an entry for all free text together, even where there is none.
            if share or name != "text":
                sources.setdefault(name, "")
                shares[name] += weight * share
    total = sum(shares.values())
    uses = [
        FeatureUse(name, source, shares[name] / total if total and name in shares else None)
        for name, source in sources.items()
    ]
    return sorted(uses, key=lambda use: -(use.importance or 0))


def resolved_params(store: RunStore, run: Run) -> dict[str, list[Any]]:
    """Each parameter's value in each fit; empty for fits that did not record theirs."""
    values: dict[str, list[Any]] = {}
    for folder in _fit_folders(store, run):
        with intact(path := folder / "fit.json", _REMEDY):
            for key, value in json.loads(path.read_bytes()).get("params", {}).items():
                values.setdefault(key, []).append(value)
    return dict(sorted(values.items()))


def log_of(store: RunStore, run: Run) -> dict[Path, str]:
    """What the model printed, by the file of each fit that printed anything."""
    files = (folder / FIT_LOG for folder in _fit_folders(store, run))
    return {file: file.read_text("utf-8", "replace") for file in files if file.exists()}


def _fit_folders(store: RunStore, run: Run) -> list[Path]:
    folders = store.folder(run.id).glob("fits/*-*")
    return sorted(folders, key=lambda folder: list(map(int, folder.name.split("-"))))


def _column_sources(run: Run, folder: Path) -> dict[str, str]:
    """From the blocks' saved state, which a Run of format 1 lacks."""
    if not folder.exists():
        return {}
    steps = run.recipe.features
    *describing, encoding = (number for number, step in enumerate(steps) if not step.uses_target)
    made_by = {name: FROM_DATA for name, *_ in read_schema(folder)}
    for number in describing:
        for name, *_ in read_schema(folder / str(number)):
            if not (steps[number].replaces_columns and name in made_by):
                made_by[name] = steps[number].label
    encoded = Encoding().load(folder / str(encoding)).names
    sources: dict[str, str] = {}
    for fit in sorted(folder.glob("fold-*")):
        seen = {name: made_by[name] for name in encoded}
        for number, step in enumerate(steps):
            if step.uses_target:
                seen |= {name: step.label for name, *_ in read_schema(fit / str(number))}
        hidden = left_out_by([fit, *fit.glob("*/")])
        sources |= {name: source for name, source in seen.items() if name not in hidden}
    return sources
