"""The commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

import kagglekit
from kagglekit.cli.options import DROP_HELP, KEEP_HELP, StrictCommand, command
from kagglekit.cli.output import Output
from kagglekit.results.views import Result, fact, run_lines
from kagglekit.shell import shell_line

if TYPE_CHECKING:
    from kagglekit import Competition, Run
else:
    Competition = Run = Any  # Typer reads annotations, and --help must not load the API.

app = Typer(
    help="From a tabular competition's raw files to a checked, locally scored submission.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Training = dict[str, Any]
RunName = Annotated[str, Argument(metavar="RUN", help="A Run's id or name, or best.")]
File = Annotated[Path, Argument(metavar="FILE")]
Out = Annotated[Path, Option(help="The file to write.")]
MaybeOut = Annotated[Path | None, Option(help="The file to write.")]
Force = Annotated[bool, Option("--force", help="Overwrite a file that kagglekit did not write.")]
Name = Annotated[str | None, Option(help="A name for the Run.")]
_MODEL_HELP = "A name from `list`, auto, or file.py:Name."


def _command(panel: str, name: str | None = None) -> Callable[[Callable[..., Output]], object]:
    """Register a command, under this heading of --help."""
    register = app.command(name, cls=StrictCommand, rich_help_panel=panel)
    return lambda function: register(command(function))


def _output(result: Result, failure: str | None = None) -> Output:
    return Output(result.summary(), result.lines(), failure)


def _run_output(run: Run) -> Output:
    return Output(run.summary(), run_lines(run))


def _wrote(path: Path) -> Output:
    return Output({"file": str(path.expanduser().resolve())}, [fact("Wrote", path)])


@_command("Compete")
def submit(
    competition: Competition,
    training: Training,
    model: Annotated[str | None, Option(help=f"{_MODEL_HELP} Without one, auto.")] = None,
    run: Annotated[str | None, Option(help="Send a stored Run: its id or name, or best.")] = None,
    file: Annotated[Path | None, Option(help="Send a file that exists.")] = None,
    out: Annotated[Path | None, Option(help="The .csv or .zip to write.")] = None,
    upload: Annotated[bool | None, Option(help="Send it without asking, or not at all.")] = None,
    message: Annotated[str | None, Option(help="Its description on Kaggle.")] = None,
    force: Annotated[
        bool,
        Option("--force", help="Send a repeat, a poor score or a likely slip; overwrite --out."),
    ] = False,
    wait: Annotated[float, Option(help="For the score.", metavar="SECONDS", min=0)] = 300,
) -> Output:
    """Train, score locally, write the submission, check it and upload it."""
    sending: dict[str, Any] = {"upload": upload, "message": message, "force": force, "wait": wait}
    return _output(competition.submit(model, run=run, file=file, out=out, **sending, **training))


@_command("Compete")
def train(
    competition: Competition,
    training: Training,
    model: Annotated[list[str] | None, Option(help=f"{_MODEL_HELP} Repeat for several.")] = None,
) -> Output:
    """Train and score locally, stopping at the stored Run."""
    trained = competition.train_each(model or [None], **training)
    return _output(trained, "\n".join(map(str, trained.failures)) or None)


@_command("Compete")
def tune(
    competition: Competition,
    training: Training,
    model: Annotated[str | None, Option(help="A name from `list`, or file.py:Name.")] = None,
    trials: Annotated[int | None, Option(help="In all; 20 without a budget.", min=1)] = None,
) -> Output:
    """Search a model's parameters. Run it again to carry on."""
    return _run_output(competition.tune(model, trials, **training))


@_command("Compete")
def blend(
    competition: Competition,
    runs: Annotated[list[str] | None, Argument(help="Without any, all single models.")] = None,
    method: Annotated[
        Literal["hill-climb", "mean", "vote", "rank", "stack"], Option(help="How to combine them.")
    ] = "hill-climb",
    name: Name = None,
) -> Output:
    """Make a Run out of Runs."""
    return _run_output(competition.blend(*runs or [], method=method, name=name))


@_command("Judge")
def leaderboard(
    competition: Competition,
    trials: Annotated[bool, Option("--trials", help="List each trial of a search too.")] = False,
    refresh: Annotated[bool, Option("--refresh", help="Ask Kaggle for pending scores.")] = False,
) -> Output:
    """Rank the Runs, and propose the final two."""
    return _output(competition.leaderboard(trials, refresh))


@_command("Judge")
def show(
    competition: Competition,
    run: RunName = "best",
    importance: Annotated[
        bool, Option("--importance", help="Shuffle each column, and score again. Runs its code.")
    ] = False,
) -> Output:
    """Open a Run: its command, parameters, features, files, members and log."""
    return _output(competition.show(run, importance))


@_command("Judge")
def compare(
    competition: Competition,
    first: Annotated[str, Argument(metavar="A")],
    second: Annotated[str, Argument(metavar="B")],
) -> Output:
    """Say whether two Runs differ by more than noise."""
    return _output(competition.compare(first, second))


@_command("Judge")
def explore(competition: Competition, out: MaybeOut = None, force: Force = False) -> Output:
    """Write an HTML page on the data, with its leaks, shift and faults."""
    return _output(competition.explore(out, force))


@_command("Judge")
def report(
    competition: Competition, run: RunName = "best", out: MaybeOut = None, force: Force = False
) -> Output:
    """Write an HTML page on a Run, and on where it goes wrong."""
    return _output(competition.report(run, out, force))


@_command("Judge")
def validate(competition: Competition, file: File) -> Output:
    """List every fault of a submission file."""
    validation = competition.validate(file)
    return _output(validation, None if validation.valid else "")


@_command("Judge")
def score(
    competition: Competition,
    file: File,
    answers: Annotated[Path | None, Option(help="The true labels of the test rows.")] = None,
    part: Annotated[
        Literal["public", "private", "all"] | None, Option(help="Which answers to score on.")
    ] = None,
) -> Output:
    """Kaggle's number for a file, from given answers or a practice competition's."""
    return _output(competition.score(file, answers, part))


@_command("Data in and out")
def download(
    competition: Competition,
    force: Annotated[bool, Option("--force", help="Fetch it again.")] = False,
) -> Output:
    """Get the data from Kaggle."""
    folder = competition.download(force)
    return Output({"folder": str(folder)}, [fact("Data", folder)])


@_command("Data in and out")
def split(
    competition: Competition,
    out: Annotated[Path, Option(help="The folder to write.")],
    force: Force = False,
) -> Output:
    """Cut a practice competition, with sealed answers, from one labelled file."""
    folder = competition.split(out, force)
    return Output({"folder": str(folder)}, [fact("Wrote", folder)])


@_command("Data in and out")
def folds(competition: Competition, out: Out, force: Force = False) -> Output:
    """Write each training row's fold, for use in a notebook."""
    competition.folds(out, force)
    return _wrote(out)


@_command("Data in and out")
def features(
    competition: Competition,
    out: Annotated[Path, Option(help="The .csv or .parquet to write.")],
    run: Annotated[str | None, Argument(metavar="[RUN]", help="Else as train builds them.")] = None,
    fold: Annotated[int | None, Option(help="From 1, the default; `folds` counts from 0.")] = None,
    test: Annotated[bool, Option("--test", help="The test rows, not the fold's.")] = False,
    for_target: Annotated[str | None, Option(help="Of several targets, which one's.")] = None,
    features: Annotated[
        list[str] | None, Option(help="As for train.", metavar="FILE.PY:FN")
    ] = None,
    drop: Annotated[list[str] | None, Option(help=DROP_HELP, metavar="COLUMN")] = None,
    keep: Annotated[list[str] | None, Option(help=KEEP_HELP, metavar="COLUMN")] = None,
    force: Force = False,
) -> Output:
    """Write the table that a model sees."""
    which: dict[str, Any] = {"fold": fold, "test": test, "for_target": for_target}
    table = competition.features(
        run, out, **which, features=features, drop=drop, keep=keep, force=force
    )
    summary = _wrote(out).summary | {"rows": len(table), "columns": list(table.columns)}
    return Output(
        summary, [fact("Wrote", f"{out} ({len(table):,} rows, {len(table.columns):,} columns)")]
    )


@_command("Data in and out", "import")
def import_predictions(
    competition: Competition,
    oof: Annotated[Path, Option(help="Out-of-fold predictions: a table with ids, or .npy.")],
    test: Annotated[Path, Option(help="Test predictions, likewise.")],
    row_order: Annotated[
        Literal["files", "sample"] | None, Option(help="For .npy: what the test rows follow.")
    ] = None,
    classes: Annotated[str | None, Option(help="For .npy: its columns, as in a,b,c.")] = None,
    name: Name = None,
) -> Output:
    """Take a notebook's predictions in as a Run."""
    columns = [each.strip() for each in classes.split(",")] if classes else None
    run = competition.import_predictions(oof, test, name=name, row_order=row_order, classes=columns)
    return _run_output(run)


@_command("Data in and out")
def predict(
    competition: Competition, run: RunName, file: File, out: Out, force: Force = False
) -> Output:
    """Apply a stored Run to new rows."""
    competition.predict(run, file, out, force)
    return _wrote(out)


@_command("Data in and out")
def update(competition: Competition, run: RunName, file: File, name: Name = None) -> Output:
    """Score a Run on newly labelled rows, then let it learn them as a new Run."""
    return _output(competition.update(run, file, name=name))


@_command("Data in and out")
def export(
    competition: Competition,
    run: RunName,
    out: Annotated[Path, Option(help="The folder to write.")],
    python: Annotated[str, Option(help="The version that Kaggle's image has.")] = "3.12",
    force: Force = False,
) -> Output:
    """Write a Run as a folder for a code competition's offline notebook."""
    return _output(competition.export(run, out, python=python, force=force))


@_command("Data in and out")
def merge(
    competition: Competition,
    source: Annotated[Path, Argument(metavar="DIR", help="Another workspace, or a zip of one.")],
) -> Output:
    """Bring in another workspace's Runs and uploads."""
    return _output(competition.merge(source))


@_command("Data in and out")
def remove(competition: Competition, runs: Annotated[list[str], Argument()]) -> Output:
    """Delete Runs, unless a blend needs them."""
    removed = [run.id for run in competition.remove(*runs)]
    return Output({"removed": removed}, [fact("Removed", each) for each in removed])


@_command("Extend", "list")
def list_installed(
    check: Annotated[bool, Option("--check", help="Load each, and say why one can't.")] = False,
) -> Output:
    """Show the installed models, features and competitions."""
    return _output(kagglekit.installed(check))


@_command("Extend")
def new(
    kind: Annotated[Literal["model", "feature", "competition"], Argument()],
    name: Annotated[str, Argument()],
    out: Annotated[Path, Option(help="The folder to make it in.")] = Path(),
) -> Output:
    """Start a package for your own model, features or competition."""
    folder = kagglekit.new_package(kind, name, out)
    install = shell_line(["pip", "install", "-e", folder.resolve()])
    return Output({"folder": str(folder)}, [fact("Wrote", folder), fact("Next", install)])
