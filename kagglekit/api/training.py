"""`train`, `tune` and `blend`: from the user's choices to stored Runs."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

from rich.console import RenderableType

from kagglekit.errors import DataError, ModelError, nearest
from kagglekit.execution.jobs import Device
from kagglekit.execution.machines import Machines, local_slots
from kagglekit.execution.source import ModelSource
from kagglekit.execution.workers import Workers
from kagglekit.results.views import Shown, run_lines
from kagglekit.runs.ranking import compare, too_good
from kagglekit.runs.run import Run
from kagglekit.storage.atomic import scratch_folder
from kagglekit.training.setup import Setup
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kagglekit.training.trainer import Trainer

AUTO = "auto"
# Loaded ahead of the others, so that a tiny budget still yields a real model.
_FIRST_OF_AUTO = "lightgbm"
_AUTO_SECONDS = 300
_TRIALS = 20
_MOST_TO_BLEND = 40


@dataclass(frozen=True)
class Options:
    params: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    seeds: int = 1
    refit: bool = False
    device: Device = "auto"
    features: Any = ()
    extra_train: Any = None
    extra_weight: float = 1.0
    budget: float | None = None
    cluster: Any = None
    name: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        valid = [each.name for each in fields(cls)]
        for key in given.keys() - valid:
            raise DataError(f"There is no option {key!r}. {nearest(key, valid)}")
        options = cls(**{key: value for key, value in given.items() if value is not None})
        if options.device not in ("auto", "cpu", "gpu"):
            raise DataError(f"There is no device {options.device!r}. Choose cpu or gpu.")
        if options.seeds < 1 or not 0 <= options.seed < 2**31 - 2**20:
            raise DataError("--seeds must be 1 or more, and --seed from 0 to about two billion.")
        if options.budget is not None and not options.budget > 0:
            raise DataError(f"The budget is {options.budget}. Give a number of seconds above 0.")
        if options.extra_weight != 1 and options.extra_train is None:
            raise DataError("--extra-weight weighs the rows of --extra-train. Give that file too.")
        check_name(options.name)
        return options

    def chosen(self) -> set[str]:
        """The options that differ from their defaults."""
        defaults = vars(Options())
        return {key for key, value in vars(self).items() if repr(value) != repr(defaults[key])}

    def setup(self, source: ModelSource) -> Setup:
        return Setup(source, self.params, self.seed, self.seeds, self.refit, self.device)


@dataclass(frozen=True)
class Trained(Shown):
    runs: list[Run]
    failures: list[ModelError]

    def lines(self) -> Iterator[RenderableType]:
        for place, run in enumerate(self.runs):
            yield from [""] * bool(place)
            yield from run_lines(run)

    def summary(self) -> list[dict[str, Any]]:
        return [run.summary() for run in self.runs]


def train(workspace: Workspace, models: Sequence[Any], options: Options) -> Trained:
    """One model's failure costs only its own Run."""
    if isinstance(models, str) or not len(models):
        raise DataError('Give a list of models, such as ["lightgbm", "linear"].')
    if any(model == AUTO for model in models if isinstance(model, str)):
        if len(models) > 1 or options.params:
            raise DataError("`auto` chooses the models and their parameters. Name one model.")
        return Trained([named(workspace, _auto(workspace, options), options.name)], [])
    if options.name and len(models) > 1:
        raise DataError("A name fits one Run. Train one model, or leave out --name.")
    trained = Trained([], [])
    sources = [ModelSource.find(model) for model in models]
    with _trainer(workspace, options, sources[0]) as trainer:
        sources = [trainer.pinned(source) for source in sources]
        last = workspace.deadline(options.budget) - trainer.bench.seconds_to_finish(1)
        for number, source in enumerate(sources):
            share = (last - time.monotonic()) / (len(sources) - number)
            try:
                with trainer.until(last):
                    run = trainer.train(options.setup(source), time.monotonic() + 0.95 * share)
                assert run
                trained.runs.append(named(workspace, run, options.name))
            except ModelError as error:
                late = ModelError(
                    f"Model {source.name} did not finish within the budget. Its finished folds "
                    "are kept: run the command again, with a larger --budget or none."
                )
                trained.failures.append(late if time.monotonic() >= last else error)
    return trained


def train_one(workspace: Workspace, model: Any, options: Options) -> Run:
    trained = train(workspace, [model], options)
    if trained.failures:
        raise trained.failures[0]
    return trained.runs[0]


def tune(workspace: Workspace, model: Any, trials: int | None, options: Options) -> Run:
    if isinstance(model, str) and model == AUTO:
        raise DataError("`tune` searches one model's parameters. Name it, as in --model lightgbm.")
    if trials is not None and trials < 1:
        raise DataError(f"The number of trials is {trials}. Give 1 or more.")
    source = ModelSource.find(model)
    with _trainer(workspace, options, source) as trainer:
        from kagglekit.training.tuning import Search

        search = Search(trainer, options.setup(trainer.pinned(source)))
        deadline = workspace.deadline(options.budget) - trainer.bench.seconds_to_finish(2)
        run = search.run(trials or (math.inf if options.budget else _TRIALS), deadline)
    return named(workspace, run, options.name)


def blend(workspace: Workspace, wanted: Sequence[str | Run], method: str, name: str | None) -> Run:
    from kagglekit.training.blends import blend_runs

    check_name(name)
    members = list({run.id: run for run in map(workspace.find, wanted)}.values())
    if not wanted:
        runs = workspace.runs()
        single = [run for run in runs if not run.members and run.model != "prior"]
        members = [run for run in single if not too_good(run, runs)][:_MOST_TO_BLEND]
    if len(members) < 2:
        example = workspace.command("train", "--model", "lightgbm", "--model", "linear")
        raise DataError(f"A blend needs two Runs or more. Make some with `{example}`.")
    for member in members:
        compare(members[0], member)
    problem = workspace.problem_of(members[0])
    with workspace.reporter.stage(f"Blending {len(members)} Runs"):
        return named(
            workspace, blend_runs(problem, members, method, workspace.adapter.other_metrics), name
        )


def check_name(name: str | None) -> None:
    if name is not None and name.strip() in ("", "best"):
        raise DataError(f"A Run can't be named {name!r}. Choose another name.")


def named(workspace: Workspace, run: Run, name: str | None) -> Run:
    return workspace.store.rename(run, name) if name and name != run.name else run


def _auto(workspace: Workspace, options: Options) -> Run:
    with _trainer(workspace, options, ModelSource.find(_FIRST_OF_AUTO)) as trainer:
        from kagglekit.training.auto import Portfolio

        _ = trainer.bench.shape  # A fault in the features must not pass for every model's own.
        fallback = options.setup(ModelSource.find("prior"))
        deadline = workspace.deadline(options.budget or _AUTO_SECONDS)
        return Portfolio(trainer, fallback, deadline).run(_FIRST_OF_AUTO)


@contextmanager
def _trainer(workspace: Workspace, options: Options, first: ModelSource) -> Iterator["Trainer"]:
    with ExitStack() as stack:
        machines: Machines
        if options.cluster is None:
            machines = stack.enter_context(closing(Workers()))
        else:
            from kagglekit.execution.cluster import Cluster

            with workspace.waiting():
                machines = stack.enter_context(closing(Cluster(options.cluster)))
        on_gpu = options.device == "gpu"
        machines.warm(first, local_slots(1 if on_gpu else 2))

        # Imported only now, while the workers load their own libraries.
        from kagglekit.training.additions import Additions, Extra
        from kagglekit.training.bench import Bench
        from kagglekit.training.trainer import Trainer

        problem, extra, features = workspace.problem, None, options.features
        if options.extra_train is not None:
            sealed, say = workspace.answers is not None, workspace.reporter.note
            extra = Extra.read(
                options.extra_train, options.extra_weight, problem.dataset, sealed, say
            )
        additions = Additions(features if isinstance(features, list | tuple) else [features], extra)
        # In the workspace, since the system's temporary folder is often held in memory.
        scratch = stack.enter_context(scratch_folder(workspace.home / "scratch"))
        bench = Bench(
            problem, workspace.adapter, additions, machines, scratch, workspace.reporter, on_gpu
        )
        yield stack.enter_context(closing(Trainer(bench)))
