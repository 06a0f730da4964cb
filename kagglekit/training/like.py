"""A Run's recipe as the options that would make it again."""

from collections.abc import Callable
from typing import Any

from kagglekit.errors import DataError
from kagglekit.features.steps import BY_NAME, OWN
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.training.extra_rows import kept_extra_rows
from kagglekit.training.options import Options


def model_and_options_of(
    run: Run, store: RunStore, problem_of: Callable[[Run], Problem]
) -> tuple[Any, Options]:
    """They refer to the Run's own copies of whatever has since moved or changed."""
    recipe = run.recipe
    if run.members or recipe.model is None:
        raise DataError(f"{run.label} is no single model ({run.kind}). Give --like another Run.")
    store.verify(run)
    options: Options = {
        "params": recipe.model_params(),
        "features": [
            each.code.reference() if each.code else each.name
            for each in recipe.features
            if each.name in (OWN, *BY_NAME)
        ],
        "seed": recipe.seeds[0],
        "seeds": len(recipe.seeds),
        "refit": recipe.refit,
        "device": recipe.device,
        "drop": recipe.selection.drop,
        "keep": recipe.selection.keep,
    }
    if recipe.pseudo:
        options["pseudo"] = recipe.pseudo
    if recipe.stack["runs"]:
        options["stack"] = list(map(store.read, recipe.stack["runs"]))
        options["margin"] = recipe.stack["margin"]
    if recipe.extra_fingerprint:
        layout = problem_of(run).dataset.layout
        options["extra_train"] = kept_extra_rows(store.folder(run.id), layout)
        options["extra_weight"] = recipe.extra_weight
    return recipe.model.reference(), options
