"""Reading what format 1 stored. It is converted in memory, so no kill can leave it half done."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any

import numpy as np

from kagglekit.storage.digests import digest
from kagglekit.storage.records import DamagedError, intact, read_record

if TYPE_CHECKING:
    import polars as pl

    from kagglekit.data.dataset import Dataset
    from kagglekit.data.layout import Layout
    from kagglekit.runs.run import ProblemInfo

# Format 1 saved no state of its features. No block has this version, so `predict` says to rebuild.
_UNSAVED_FEATURES = {"name": "encoding", "stage": 0, "version": 0}


def upgraded_run(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `run.json` in today's format."""
    if "basis" not in fields:
        return fields
    made_with, problem = fields.pop("made_with"), upgraded_problem(fields.pop("basis"))
    recipe = {
        "params": fields.pop("params"),
        "folds": len(fields["fold_scores"]),
        "members": made_with.get("order", []),
        "seeds": made_with.get("seeds", [0]),
        "features": [],
    }
    if "fits" in made_with:
        recipe |= _model_recipe(fields["model"], made_with, fields["checksums"])
        recipe["refit"] = problem["fold_count"] in made_with["fits"]
    # Format 1 stored only the score of all folds together. For fewer, use their mean by size.
    rows = np.array(fields["fold_rows"])
    means = np.cumsum(np.multiply(fields["fold_scores"], rows)) / np.cumsum(rows)
    running_scores = [*means[:-1].tolist(), fields.pop("local_score")]
    tests = [each for name, each in fields["checksums"].items() if name.startswith("test")]
    return fields | {
        "problem": problem,
        "recipe": recipe,
        "running_scores": running_scores,
        "answers": digest(tests)[:16],
        "combination": made_with.get("recipe"),
        "stands_for": made_with.get("stands_for", []),
    }


def upgraded_problem(basis: dict[str, Any]) -> dict[str, Any]:
    return {"id": basis.pop("board"), "practice": None, **basis}


def inferred_declaration(
    snapshot: Path, script: Path, name: str, higher_is_better: bool
) -> dict[str, Any]:
    """What a custom metric says of itself, from the target that it scored and from its source."""
    form = read_record(snapshot / "dataset.json", "")["layout"]["targets"][0]["form"]
    k = re.search(rf"\b{re.escape(name)}\.k\s*=\s*(\d+)", script.read_text(encoding="utf-8"))
    return {"higher_is_better": higher_is_better, "form": form, "k": int(k[1]) if k else 0}


def extra_table(folder: Path, layout: Layout) -> pl.DataFrame:
    """A Run's extra rows as one labelled table. Format 1 kept their class numbers apart."""
    import polars as pl

    with np.load(folder / "extra.npz") as saved:
        labels = [
            (pl.Series(target.classes)[truth] if target.classes else pl.Series(truth)).alias(
                target.name
            )
            for target, truth in zip(layout.targets, saved.values(), strict=True)
        ]
    return pl.read_parquet(folder / "extra.parquet").with_columns(labels)


def with_released_fingerprint(dataset: Dataset, home: Path, last: ProblemInfo | None) -> Dataset:
    """Format 1 counted joined columns in the fingerprint, which names the folds and ranks Runs.

    So data that has such a snapshot's own columns, ids and labels takes its fingerprint.
    """
    if not dataset.side_tables.tables:
        return dataset
    found, current = set[str](), ""
    for file in home.glob("snapshots/[!.]*/dataset.json"):
        with suppress(DamagedError), intact(file, ""):
            record = read_record(file, "")
            if last and file.parent.name == last.snapshot:
                current = record["fingerprint"]
            if record["joined"] and _has_same_rows(dataset, file.parent):
                found.add(record["fingerprint"])
    # A snapshot that `merge` brought in must not set this workspace's own Runs apart.
    keeps = current in (*found, dataset.fingerprint)
    chosen = current if keeps else min(found, default=dataset.fingerprint)
    return replace(dataset, fingerprint=chosen)


def _has_same_rows(dataset: Dataset, snapshot: Path) -> bool:
    import polars as pl

    from kagglekit.data.columns import read_as
    from kagglekit.data.snapshot import load_dataset

    old = load_dataset(snapshot, dataset.layout.metric)
    ours = pl.concat([dataset.train, dataset.test]).hstack(dataset.withheld.get_columns())
    theirs = pl.concat([old.train, old.test]).drop(old.joined)
    # Since then, the user may have given a column another type.
    return (
        [(each.name, each.classes) for each in old.layout.targets]
        == [(each.name, each.classes) for each in dataset.layout.targets]
        and all(map(np.array_equal, old.truth, dataset.truth))
        and old.train_ids.equals(dataset.train_ids)
        and old.test_ids.equals(dataset.test_ids)
        and all(
            cells.name in ours
            and cells.equals(read_as(ours[cells.name], old.read_as[cells.name]).values)
            for cells in theirs
        )
    )


def _model_recipe(model: str, made_with: dict[str, Any], files: dict[str, int]) -> dict[str, Any]:
    def code(name: str, file: str | None, **more: Any) -> dict[str, Any]:
        return {"name": name, "fingerprint": "", "file": file, **more}

    additions = made_with["additions"]
    features = []
    for number, each in enumerate(additions["features"]):
        ending = f"/{PureWindowsPath(each['file']).name}" if each["file"] else ".pickle"
        own = code(each["name"], f"features-{number}{ending}", original=each["file"])
        own["fingerprint"] = digest(each["name"], each["code"])
        features.append({"name": "own", "stage": number, "code": own})
    file = f"code/{made_with['script'] or 'model.pickle'}"
    return {
        "model": code(model, file) if file in files else code(model, None, entry=model),
        "param_objects": code("dict", "params.pickle") if "params.pickle" in files else None,
        "features": [_UNSAVED_FEATURES, *features],
        "extra_fingerprint": additions["key"] if additions["extra_weight"] else "",
        "extra_weight": additions["extra_weight"] or 1.0,
    }
