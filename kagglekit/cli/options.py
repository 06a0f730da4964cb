"""The options that commands share, and the decorator that adds them."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

import kagglekit
from kagglekit.cli.output import Output, ask, print_output, reporting_failures

DROP_HELP = "Leave out this column, or all that fit a pattern such as 'Name*'; may be repeated."
KEEP_HELP = "Leave out all but such columns; may be repeated."


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and (option.secondary_opts or not option.is_flag):
                names = " or ".join([*option.opts, *option.secondary_opts])
                ctx.fail(f"{names} is given {count} times, and takes one value. Keep one.")
        return super().parse_args(ctx, args)


def _data(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="The competition (remembered)", **more)


def _train(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Training", **more)


def competition(
    comp: Annotated[
        str,
        Argument(metavar="COMP", help="An adapter's name, a Kaggle slug or URL, or file.py:Name."),
    ],
    data: Annotated[Path | None, _data("A folder, Kaggle's zip, or one labelled file.")] = None,
    metric: Annotated[str | None, _data("Such as logloss, auc, rmse or file.py:name.")] = None,
    weight: Annotated[str | None, _data("Row weights: a column, or file.py:name.")] = None,
    target: Annotated[list[str] | None, _data("The target column; repeat for several.")] = None,
    id: Annotated[str | None, _data("The id column.")] = None,
    positive: Annotated[str | None, _data("Of two classes, the one asked for.")] = None,
    folds: Annotated[int | None, _data("The number of folds; 5 unless set.", min=2)] = None,
    fold_file: Annotated[Path | None, _data("Your own folds: a table of id and fold.")] = None,
    split: Annotated[str | None, _data("plain, stratified, grouped or time.")] = None,
    split_by: Annotated[str | None, _data("The column of a grouped or time split.")] = None,
    test_size: Annotated[float | None, _data("A practice competition's test share.")] = None,
    split_seed: Annotated[int | None, _data("The seed of a practice competition's cut.")] = None,
    workspace: Annotated[
        Path | None, Option(help="Where Runs are kept: KAGGLEKIT_WORKSPACE, or ./.kagglekit.")
    ] = None,
    demo: Annotated[bool, Option("--demo", help="Use generated data.")] = False,
    demo_rows: Annotated[
        int | None, Option(help="As --demo, with this many rows.", min=100)
    ] = None,
) -> Any:
    """The `Competition` that these options describe."""
    chosen = dict(locals())
    del chosen["comp"], chosen["demo_rows"]
    chosen["demo"] = demo_rows or demo
    on_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    return kagglekit.Competition(comp, **chosen, frames="polars", ask=ask if on_terminal else None)


def training(
    like: Annotated[str | None, _train("Start from this Run's recipe.", metavar="RUN")] = None,
    param: Annotated[list[str] | None, _train("A parameter.", metavar="KEY=VALUE")] = None,
    params: Annotated[
        list[Path] | None, _train("A file of parameters: JSON, TOML or a dict.")
    ] = None,
    features: Annotated[
        list[str] | None,
        _train("Your own columns, a generated family, or embeddings.", metavar="FILE.PY:FN"),
    ] = None,
    drop: Annotated[list[str] | None, _train(DROP_HELP, metavar="COLUMN")] = None,
    keep: Annotated[list[str] | None, _train(KEEP_HELP, metavar="COLUMN")] = None,
    pseudo: Annotated[
        str | None, _train("Train on the test rows too, as it labels them.", metavar="RUN")
    ] = None,
    stack: Annotated[
        list[str] | None, _train("Its predictions become features; repeat for more.", metavar="RUN")
    ] = None,
    margin: Annotated[
        bool | None, _train("Start from the first stacked Run's predictions.")
    ] = None,
    extra_train: Annotated[
        list[Path] | None, _train("Rows to train on but never score; repeat for several files.")
    ] = None,
    extra_weight: Annotated[float | None, _train("The weight of those rows; 1 unless set.")] = None,
    seed: Annotated[
        int | None, _train("The model's seed. It never moves the folds.", min=0)
    ] = None,
    seeds: Annotated[int | None, _train("Average this many seeds; 1 unless set.", min=1)] = None,
    refit: Annotated[bool | None, _train("Predict the test rows from a fit on all rows.")] = None,
    budget: Annotated[
        float | None, _train("For the whole command; 300 for auto.", metavar="SECONDS")
    ] = None,
    device: Annotated[str | None, _train("cpu or gpu.")] = None,
    cluster: Annotated[str | None, _train("A Dask scheduler.", metavar="ADDRESS")] = None,
    name: Annotated[str | None, _train("A name for the Run.")] = None,
) -> dict[str, Any]:
    """Only the options that were given, since each replaces that part of a `--like` recipe."""
    chosen = dict(locals())
    from kagglekit.cli.params import read_params

    chosen["params"] = read_params(chosen.pop("param") or [], params or []) or None
    return {key: value for key, value in chosen.items() if value is not None}


def _json_option(
    as_json: Annotated[bool, Option("--json", help="Print one JSON value.")] = False,
) -> None: ...


_GROUPS: dict[str, Callable[..., Any]] = {"competition": competition, "training": training}


def command(function: Callable[..., Output]) -> Callable[..., None]:
    """Expand a parameter named after a group into its options, add --json, and print the result."""
    own = inspect.signature(function).parameters
    groups = {name: inspect.signature(_GROUPS[name]).parameters for name in own if name in _GROUPS}

    @wraps(function)
    def run(as_json: bool, **given: Any) -> None:
        with reporting_failures(as_json):
            for name, options in groups.items():
                given[name] = _GROUPS[name](**{key: given.pop(key) for key in options})
            output = function(**given)
        print_output(output, as_json)

    expanded = [each for name in own for each in groups.get(name, {name: own[name]}).values()]
    expanded += inspect.signature(_json_option).parameters.values()
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in expanded]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in keywords}
    return run
