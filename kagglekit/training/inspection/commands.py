"""The command that makes a Run again. Spelling it runs none of the Run's code."""

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.training.like import model_and_options_of
from kagglekit.training.options import as_list

_DEFAULTS = {
    "seed": 0,
    "seeds": 1,
    "refit": False,
    "margin": False,
    "device": "auto",
    "extra_weight": 1,
}


def command_words(
    run: Run, store: RunStore, problem_of: Callable[[Run], Problem]
) -> list[object] | None:
    """The verb, then what follows the competition's name. None for an import."""
    if run.kind == "import":
        return None
    if run.parent:
        return ["update", run.parent, run.new_rows or "NEW_ROWS"]
    if run.kind == "blend":
        return ["blend", *run.recipe.members, "--method", run.params["method"]]
    if run.kind == "tuned":
        return command_words(store.read(next(iter(run.members))), store, problem_of)
    recipe, from_copies = run.recipe, ["train", "--like", run.id]
    codes = [recipe.model, recipe.param_objects, *(step.code for step in recipe.features)]
    # An object that was given in Python has no spelling, and loading it would run its code.
    if any(code and not (code.entry or code.script) for code in codes):
        return list(from_copies)
    model, options = model_and_options_of(run, store, problem_of)
    if not all(isinstance(each, os.PathLike) for each in options.get("extra_train", [])):
        return list(from_copies)
    words = [word for key, value in options.items() for word in _option_words(key, value)]
    return ["train", "--model", model, *words]


def _option_words(key: str, value: Any) -> Iterator[object]:
    flag = "--" + key.replace("_", "-")
    if key == "params":
        for name, each in value.items():
            yield from ("--param", f"{name}={_typed(each)}")
    elif value is True:
        yield flag
    elif value is not None and value != _DEFAULTS.get(key):
        for each in as_list(value):
            yield from (flag, each.id if isinstance(each, Run) else each)


def _typed(value: Any) -> str:
    """As `--param` reads it back. A plain word needs no quotes."""
    keywords = ("true", "false", "null", "none", "nan", "infinity")
    if isinstance(value, str) and value.isidentifier() and value.lower() not in keywords:
        return value
    return json.dumps(value, ensure_ascii=False) if _has_no_literal(value) else repr(value)


def _has_no_literal(value: Any) -> bool:
    """Python can't spell infinity and NaN, and JSON can."""
    return re.search(r"\b(inf|nan)\b", repr(value)) is not None
