"""All that `show` and the report tell of how a Run was made."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kagglekit.runs.contents import FeatureUse, features_of, log_of, resolved_params
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.training.inspection.commands import command_words
from kagglekit.wording import setting


@dataclass(frozen=True)
class KeptFile:
    """A Run's own copy of something that it was made from."""

    what: str
    path: Path


@dataclass(frozen=True)
class Details:
    """What `show` tells. A tuned Run has its winner's command, parameters, files and log."""

    run: Run
    command: str | None
    """The one that makes it again; None for an import."""
    params: dict[str, Any]
    """Those that all its fits share, with the model's defaults filled in."""
    params_by_fit: dict[str, list[Any]]
    """Those in which its fits differ, such as the rounds that early stopping kept."""
    features: list[FeatureUse]
    files: list[KeptFile]
    members: list[tuple[Run, float]]
    """With their weights, the largest first."""
    inputs: dict[str, list[Run]]
    """Other Runs that it learnt from: under "stack" and "pseudo"."""
    log: dict[Path, str]
    remarks: list[str]

    @classmethod
    def of(
        cls,
        run: Run,
        store: RunStore,
        problem_of: Callable[[Run], Problem],
        spell: Callable[..., str],
    ) -> Self:
        """`spell` turns a verb and its words into a command for this competition."""
        members = [(store.read(id), weight) for id, weight in run.members.items()]
        fitted = members[0][0] if run.kind == "tuned" else run
        resolved = resolved_params(store, fitted)
        differing = {key: each for key, each in resolved.items() if len({*map(setting, each)}) > 1}
        shared = {key: each[0] for key, each in resolved.items() if key not in differing}
        words = command_words(run, store, problem_of)
        return cls(
            run,
            spell(*words) if words else None,
            shared if resolved else fitted.params,
            differing,
            features_of(store, run),
            _kept_files(fitted, store.folder(fitted.id)),
            members,
            _inputs(fitted, store),
            log_of(store, fitted),
            _remarks(fitted, is_winner=fitted is not run),
        )


def _inputs(run: Run, store: RunStore) -> dict[str, list[Run]]:
    ids = {"stack": run.recipe.stack["runs"], "pseudo": [run.recipe.pseudo]}
    stored = {
        use: [id for id in each if id and store.folder(id).exists()] for use, each in ids.items()
    }
    return {use: list(map(store.read, each)) for use, each in stored.items() if each}


def _kept_files(run: Run, folder: Path) -> list[KeptFile]:
    recipe = run.recipe
    codes = [("model", recipe.model), ("parameters", recipe.param_objects)]
    codes += [("features", step.code) for step in recipe.features]
    files = [
        KeptFile(f"{what}: {code.name}", folder / code.file)
        for what, code in codes
        if code and code.file
    ]
    files += [KeptFile("extra rows", path) for path in sorted(folder.glob("extra*.parquet"))]
    return list(dict.fromkeys(files))


def _remarks(run: Run, is_winner: bool) -> list[str]:
    remarks = []
    if run.kind == "import":
        remarks.append("It was made elsewhere, so only its predictions are known.")
    if is_winner:
        remarks.append(f"The command makes its winning trial, {run.label}.")
    if run.seconds_allowed is not None:
        remarks.append("It had a budget. The command has none, so its result may differ.")
    return remarks
