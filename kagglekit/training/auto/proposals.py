"""The recipes that `auto` may try: the models' candidates, and more of those that did well."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

from kagglekit.contracts.model import Plan, Shape
from kagglekit.execution.jobs import CandidatesJob
from kagglekit.execution.source import ModelSource
from kagglekit.features.catalog import with_named_blocks
from kagglekit.features.steps import FAMILIES
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.training.auto.state import Proposal, Result, Work
from kagglekit.training.notes import CUT_SHORT
from kagglekit.training.trainer import Trainer

# On fewer rows, a search finds little that it can tell from chance.
_ROWS_TO_SEARCH = 3_000
_VALUE_FOR_A_SEARCH = 0.3
_TYPICAL_GENERATED_COLUMNS = 50
_BY_KEY, _BY_NUMBER = ("frequencies", "key-means", "original"), ("arithmetic", "groups", "original")
_FAMILIES_IN_TURN = (FAMILIES, FAMILIES, _BY_NUMBER, _BY_KEY)
_WEIGHT_TO_FOLLOW_UP = 0.12
# A candidate starts with its longer fit if that Run takes less than this share of all the time.
_CHEAP_SHARE = 0.05
_EXTRA_WEIGHTS = (0.3, 2.0)


def proposals_of(source: ModelSource, base: Recipe, trainer: Trainer, work: Work) -> list[Proposal]:
    """Each candidate as it is. The better ones also with generated columns, each with others."""
    shape, base = trainer.data(base).shape(), replace(base, model=source)
    plain = [proposal for proposal, _ in _offered(base, shape, trainer, work)]
    if not is_worth_a_search(base, shape):
        return plain
    wider = replace(shape, numbers=shape.numbers + _TYPICAL_GENERATED_COLUMNS)
    offered = _offered(base, wider, trainer, work)
    worthy = (each for each, may in offered if may and each.value >= _VALUE_FOR_A_SEARCH)
    # The search looks at three classes, so it finds less where there are more.
    share = min(1, 3 / max(shape.task.classes, 1))
    worthy = (replace(each, value=share * each.value) for each in worthy)
    return [*plain, *map(_with_generated, worthy, cycle(_FAMILIES_IN_TURN))]


def is_worth_a_search(base: Recipe, shape: Shape) -> bool:
    """A forecast has features of its own, and `--keep` would hide what is found."""
    return shape.rows >= _ROWS_TO_SEARCH and not (shape.timeline or base.selection.keep)


def follow_ups(result: Result, is_leader: bool, free_extra_weight: bool) -> Iterator[Proposal]:
    """A slower fit; other seeds, then a refit on all rows; other weights for the extra rows."""
    proposal, recipe = result.proposal, result.proposal.recipe
    if result.weight < _WEIGHT_TO_FOLLOW_UP:
        return
    for first in proposal.longer[:1]:
        yield replace(first, value=0.25 + 0.9 * result.weight, longer=proposal.longer[1:])
    again = replace(proposal, candidate=None, longer=())
    if result.folds and proposal.gains_from_seeds and not (proposal.is_proven and recipe.refit):
        # The mean of the folds' fits beats one refit, but the two together are as good or better.
        seeds = tuple(seed + 1_000 for seed in recipe.seeds)
        reseeded = replace(recipe, seeds=seeds, refit=recipe.refit or proposal.is_proven)
        value = (0.1 + 0.6 * result.weight) / (2 if proposal.is_proven else 1)
        yield replace(again, recipe=reseeded, value=value, is_proven=True)
    if is_leader and free_extra_weight and recipe.extra_weight == 1:
        for weight in _EXTRA_WEIGHTS:
            weighted = replace(recipe, extra_weight=weight)
            yield replace(again, recipe=weighted, value=0.4, is_proven=False)


def earlier_runs(
    source: ModelSource, base: Recipe, trainer: Trainer, stored: Sequence[Run]
) -> Iterator[tuple[Proposal, Run]]:
    """The stored Runs that this command could have made itself with that model, the fullest last.

    Their recipes are made anew from `base`, so that nothing stale or foreign is trained from.
    """
    info = trainer.problem.info
    for run in sorted(stored, key=lambda run: (run.covered, CUT_SHORT not in run.notes)):
        old = run.recipe
        if (run.kind, run.model, run.problem) != ("model", source.name, info) or run.caveats:
            continue
        families = [step.name for step in old.features if step.name in FAMILIES]
        recipe = replace(
            base,
            model=source,
            features=tuple(with_named_blocks(base.features, families)),
            seeds=old.seeds,
            refit=old.refit or base.refit,
            extra_weight=old.extra_weight if base.extra_weight == 1 else base.extra_weight,
        )
        recipe = trainer.resolved(recipe.with_params(old.params), Plan(0))
        if trainer.probe_id(recipe) == trainer.probe_id(old) and trainer.store.whole(run.id):
            seconds = seconds_a_fit(run, trainer)
            yield Proposal(recipe, run.model, 0, seconds, generated=bool(families)), run


def seconds_a_fit(run: Run, trainer: Trainer) -> float:
    return run.fit_seconds / (run.covered + run.recipe.refit) / trainer.targets


def _offered(
    base: Recipe, shape: Shape, trainer: Trainer, work: Work
) -> Iterator[tuple[Proposal, bool]]:
    """Each candidate, and whether it may have generated columns."""
    assert base.model
    name, cheap = base.model.name, _CHEAP_SHARE * work.budget * work.slots
    offers = trainer.machines.run(CandidatesJob(base.model, {}, shape))
    for place, offer in enumerate(offers):
        # With seeds of their own, a model's candidates err less alike.
        seeds = tuple(seed + place * len(base.seeds) for seed in base.seeds)
        first, *longer = (
            Proposal(
                trainer.resolved(replace(base, seeds=seeds).with_params(params), plan),
                name,
                offer.candidate.value,
                len(seeds) * plan.seconds / trainer.threads**0.7,
                gains_from_seeds=offer.gains_from_seeds,
            )
            for params, plan in offer.ladder
        )
        if longer and longer[0].seconds * work.fold_count * work.targets < cheap:
            first, *longer = longer
        first = replace(first, candidate=(name, place), longer=tuple(longer))
        yield first, offer.candidate.with_generated


def _with_generated(proposal: Proposal, families: Sequence[str]) -> Proposal:
    recipe = proposal.recipe
    names = [each for each in families if recipe.extra_rows or each != "original"]
    return replace(
        proposal,
        recipe=replace(recipe, features=tuple(with_named_blocks(recipe.features, names))),
        generated=True,
        longer=tuple(_with_generated(each, families) for each in proposal.longer),
    )
