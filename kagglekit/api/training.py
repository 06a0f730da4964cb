"""`train` and `tune`: from the user's choices to stored Runs."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kagglekit.api.blending import blend
from kagglekit.errors import DataError, ModelError
from kagglekit.execution.machines import Machines, local_slots
from kagglekit.execution.source import ModelSource
from kagglekit.execution.workers import Workers
from kagglekit.features.selection import Selection
from kagglekit.results.runs import Trained
from kagglekit.runs.ranking import contenders
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.training.options import Options, as_list, check_complete
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kagglekit.training.trainer import Trainer

AUTO = "auto"
_FIRST_OF_AUTO = "lightgbm"
_AUTO_SECONDS = 300
_TRIALS = 20


def train(workspace: Workspace, models: Sequence[Any], options: Options) -> Trained:
    """One model's failure costs only its own Run. None stands for the default model."""
    if isinstance(models, str) or not len(models):
        raise DataError('Give a list of models, such as ["lightgbm", "linear"].')
    if "name" in options and len(models) > 1:
        raise DataError("A name fits one Run. Train one model, or leave out --name.")
    if "like" in options:
        like = workspace.find(options["like"])
        if like.parent:
            workspace.reporter.warn(f"This leaves out the rows that {like.label} was updated with.")
        if like.kind == "blend":
            return Trained([_blend_like(workspace, like, models, options)], [])
        models, options = _starting_from(workspace, like, models, options)
    if any(map(_is_auto, models)):
        if len(models) > 1 or options.get("params"):
            raise DataError("`auto` chooses the models and their parameters. Name one model.")
        return Trained([workspace.store.named(_auto(workspace, options), options.get("name"))], [])
    return _train_each(workspace, [ModelSource.find(model) for model in models], options)


def train_one(workspace: Workspace, model: Any, options: Options) -> Run:
    trained = train(workspace, [model], options)
    if trained.failures:
        raise trained.failures[0]
    return trained.runs[0]


def tune(workspace: Workspace, model: Any, trials: int | None, options: Options) -> Run:
    if "like" in options:
        [model], options = _starting_from(
            workspace, workspace.find(options["like"]), [model], options
        )
    if _is_auto(model):
        raise DataError("`tune` searches one model's parameters. Name it, as in --model lightgbm.")
    if trials is not None and trials < 1:
        raise DataError(f"The number of trials is {trials}. Give 1 or more.")
    with _trainer(workspace, options, [ModelSource.find(model)]) as (trainer, [recipe]):
        from kagglekit.training.costs import seconds_to_finish
        from kagglekit.training.tuning import Search

        budget = options.get("budget")
        deadline = workspace.clock.deadline(budget) - seconds_to_finish(trainer.problem, 2)
        run = Search(trainer, recipe).run(trials or (math.inf if budget else _TRIALS), deadline)
    return workspace.store.named(run, options.get("name"))


def _is_auto(model: Any) -> bool:
    return model is None or (isinstance(model, str) and model == AUTO)


def _train_each(workspace: Workspace, sources: list[ModelSource], options: Options) -> Trained:
    trained = Trained([], [])
    with _trainer(workspace, options, sources) as (trainer, recipes):
        from kagglekit.training.costs import seconds_to_finish
        from kagglekit.training.fold_scores import FoldScores
        from kagglekit.training.trainer import Pace

        deadline = workspace.clock.deadline(options.get("budget"))
        deadline -= seconds_to_finish(trainer.problem, 1)
        for number, (source, recipe) in enumerate(zip(sources, recipes, strict=True)):
            try:
                with trainer.until(deadline):
                    resolved = trainer.resolved(recipe)
                    share = (deadline - time.monotonic()) / (len(sources) - number)
                    best = next(iter(contenders(workspace.runs())), None)
                    scores = FoldScores(trainer.problem, source.name, best, workspace.reporter.note)
                    pace = Pace(time.monotonic() + 0.95 * share, fit_stored=scores.fit_stored)
                    run = trainer.train(resolved, pace)
                trained.runs.append(workspace.store.named(run, options.get("name")))
            except ModelError as error:
                late = ModelError(
                    f"Model {source.name} did not finish within the budget. "
                    "Give a larger --budget, or none."
                )
                trained.failures.append(late if time.monotonic() >= deadline else error)
    return trained


def _auto(workspace: Workspace, options: Options) -> Run:
    with _trainer(workspace, options, [ModelSource.find(_FIRST_OF_AUTO)]) as (trainer, [base]):
        from kagglekit.training.auto.portfolio import Portfolio

        deadline = workspace.clock.deadline(options.get("budget") or _AUTO_SECONDS)
        return Portfolio(trainer, base, deadline).run()


def _starting_from(
    workspace: Workspace, run: Run, models: Sequence[Any], options: Options
) -> tuple[list[Any], Options]:
    """The models and options, with whatever they leave open taken from the Run's recipe."""
    from kagglekit.training.like import model_and_options_of

    if run.kind == "tuned":
        run = workspace.store.read(next(iter(run.members)))
    model, inherited = model_and_options_of(run, workspace.store, workspace.problem_of)
    # The Run's parameters carry over to its own model, even an edited one, but to no other.
    if all(each is None or (isinstance(each, str) and each == run.model) for each in models):
        models = [model]
    elif any(_is_auto(each) or ModelSource.find(each).name != run.model for each in models):
        return list(models), inherited | {"params": {}} | options
    params = {**inherited["params"], **options.get("params", {})}
    return list(models), inherited | options | {"params": params}


def _blend_like(workspace: Workspace, like: Run, models: Sequence[Any], options: Options) -> Run:
    """Train each member again, except imports, and blend them by the same method."""
    if any(model is not None for model in models) or "params" in options:
        raise DataError(
            f"{like.label} is a blend of several models. Leave out --model and --param."
        )
    shared = options.copy()
    name, budget = shared.pop("name", None), shared.pop("budget", None)
    members = [workspace.store.read(id) for id in like.members]
    for place, member in enumerate(members):
        if member.kind != "import":
            # Budgets count from the command's start, so each member gets a later deadline.
            own: Options = {
                "like": member,
                "budget": budget and budget * (place + 1) / (len(members) + 1),
            }
            members[place] = train_one(workspace, None, shared | own)
    if len(members) == 1:
        return workspace.store.named(members[0], name)
    return blend(workspace, members, like.params["method"], name)


@contextmanager
def _trainer(
    workspace: Workspace, options: Options, sources: Sequence[ModelSource]
) -> Iterator[tuple["Trainer", list[Recipe]]]:
    """A trainer with the features built, and a recipe for each model."""
    check_complete(options)
    with ExitStack() as stack:
        on_gpu = options.get("device") == "gpu"
        machines = stack.enter_context(closing(_machines(workspace, options)))
        machines.warm(sources[0], local_slots(1 if on_gpu else 2))

        # Imported only now, while the workers load their own libraries.
        from kagglekit.api.rebuilding import pseudo_labels
        from kagglekit.features.catalog import with_stack
        from kagglekit.storage.cache import Cache
        from kagglekit.storage.libraries import core_libraries
        from kagglekit.training.baselines import baseline
        from kagglekit.training.data import TrainingData
        from kagglekit.training.stacking import stackable
        from kagglekit.training.trainer import Trainer
        from kagglekit.workspace.metrics import ready_to_score
        from kagglekit.workspace.training_inputs import feature_steps, read_extra_rows

        problem = ready_to_score(workspace.problem, workspace.check_metric)
        if problem.dataset.layout.metric.custom:
            baseline(problem, problem.folds.count)  # A fault of the metric shows before training.
        reporter, files = workspace.reporter, as_list(options.get("extra_train", []))
        extra = read_extra_rows(workspace, reporter.note, files, problem)
        scratch = stack.enter_context(workspace.scratch())
        steps, seed = feature_steps(workspace, problem, options), options.get("seed", 0)
        teacher = workspace.find(options["pseudo"]) if options.get("pseudo") else None
        stacked = stackable(problem, list(map(workspace.find, as_list(options.get("stack", [])))))
        base = Recipe(
            features=tuple(with_stack(steps, stacked, options.get("margin", False))),
            selection=Selection.of(options),
            pseudo=teacher.id if teacher else "",
            extra_rows=len(extra.rows) if extra else 0,
            extra_fingerprint=extra.fingerprint if extra else "",
            extra_weight=float(options.get("extra_weight", 1)) if extra else 1.0,
            seeds=tuple(range(seed, seed + options.get("seeds", 1))),
            refit=options.get("refit", False),
            device=options.get("device", "auto"),
            libraries=core_libraries(),
        ).with_params(options.get("params", {}))
        # Copy the user's code now, since people edit their files while a model trains.
        recipes = [replace(base, model=source).kept_in(scratch) for source in sources]
        cache = Cache(workspace.home / "cache", scratch)
        stack.callback(cache.trim)
        pseudo = pseudo_labels(workspace, problem, teacher, cache, scratch) if teacher else None
        with reporter.stage("Building features"):
            data = TrainingData(problem, recipes[0], extra, cache, scratch)
            data.check_selection(reporter.warn)
            others = workspace.adapter.other_metrics
            trainer = Trainer(problem, data, machines, reporter, others, on_gpu, pseudo)
        yield stack.enter_context(closing(trainer)), recipes


def _machines(workspace: Workspace, options: Options) -> Machines:
    if "cluster" not in options:
        return Workers(workspace.logs)
    from kagglekit.execution.cluster import Cluster

    with workspace.clock.paused():
        return Cluster(options["cluster"], workspace.logs)
