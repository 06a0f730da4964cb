"""From an adapter and `--features` to steps, and from a step to its block."""

import copy
import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from kagglekit import extensions
from kagglekit.contracts.adapter import Adapter
from kagglekit.contracts.feature import Feature
from kagglekit.data.relations.side_tables import SideTables
from kagglekit.errors import DataError, nearest
from kagglekit.features.automatic.counts import Counts
from kagglekit.features.automatic.crosses import Crosses
from kagglekit.features.automatic.dates import DateParts
from kagglekit.features.automatic.numbers import NumbersAsCategories, RowSummaries
from kagglekit.features.automatic.strings import StringParts, TextShape
from kagglekit.features.block import Block
from kagglekit.features.embeddings import Embeddings
from kagglekit.features.encoding import Encoding
from kagglekit.features.forecast.functions import PastFunction
from kagglekit.features.forecast.history import History
from kagglekit.features.forecast.known import Calendar, Events
from kagglekit.features.forecast.public_holidays import Holidays
from kagglekit.features.functions import ON_REQUEST, RowsFunction, TargetFunction, wants_polars
from kagglekit.features.generated.arithmetic import Arithmetic
from kagglekit.features.generated.groups import Groups
from kagglekit.features.generated.keys import Frequencies, KeyMeans
from kagglekit.features.generated.original import Original
from kagglekit.features.joins import SideTableJoins
from kagglekit.features.selection import Selection
from kagglekit.features.stack import Stack
from kagglekit.features.steps import ADAPTER, BY_NAME, OWN, Step
from kagglekit.features.target.choice import FEWEST_KEPT, SummaryChoice
from kagglekit.features.target.evidence import TextEvidence
from kagglekit.features.target.means import TargetMeans
from kagglekit.user_code import Code

_FROM_COLUMNS = (DateParts, StringParts, TextShape, NumbersAsCategories, RowSummaries, Crosses)
_FOR_FORECASTS = (DateParts, TextShape, Calendar, Events, Holidays)
_FROM_TARGET = (TargetMeans, TextEvidence, SummaryChoice, History)
_GENERATED = (Frequencies, KeyMeans, Arithmetic, Groups, Original)
_PLANNED = (SideTableJoins, *_FROM_COLUMNS, *_FOR_FORECASTS, Counts, Encoding, *_FROM_TARGET)
_BLOCKS = {block.name: block for block in (*_PLANNED, *_GENERATED, Embeddings, Stack)}


def plan_steps(
    adapter: Adapter,
    adapter_code: Code | None,
    own: Sequence[Any],
    sides: SideTables,
    is_forecast: bool = False,
    selection: Selection | None = None,
) -> list[Step]:
    """The joins, the adapter's features, the user's in turn, the automatic ones, the encoding."""
    steps, automatic = [], adapter.automatic_features
    if sides.joins.steps:
        tables = {name: sides.digests[name] for name in sides.joins.tables}
        joins = sides.to_json()["joins"]
        steps.append(_step(SideTableJoins, 0, joins=joins, tables=tables, find_text=automatic))
    if type(adapter).features is not Adapter.features:
        steps.append(_user_step(Step(ADAPTER, len(steps), code=adapter_code), sides))
    names = [each for each in own if isinstance(each, str) and each in BY_NAME]
    blocks = [load_feature(each) for each in own if each not in names]
    for code, block in blocks:
        if not block.uses_target:
            steps.append(_user_step(Step(OWN, len(steps), block.version, code=code), sides))
    # The automatic blocks take this stage and the next, and the encoding the one after.
    stage = len(steps)
    if automatic and is_forecast:
        steps += [_step(block, stage) for block in _FOR_FORECASTS]
    elif automatic:
        steps += [_step(block, stage) for block in _FROM_COLUMNS]
        steps.append(_step(Counts, stage + 1))
    steps.append(_step(Encoding, stage + 2))
    if is_forecast and automatic:
        steps.append(_step(History, stage))
    if is_forecast and type(adapter).past_features is not Adapter.past_features:
        steps.append(_user_step(Step(ADAPTER, stage, uses_target=True, code=adapter_code), sides))
    # A forecast gets no automatic target means: each series' own history says more.
    finds_means = automatic and not is_forecast
    if finds_means or adapter.target_encoded:
        dropped = selection.dropped(adapter.target_encoded) if selection else ()
        asked = [name for name in adapter.target_encoded if name not in dropped]
        steps.append(_step(TargetMeans, stage, asked=asked, automatic=finds_means))
    steps.append(_step(TextEvidence, stage))
    if automatic and len(summaries := sides.joins.summaries) > FEWEST_KEPT:
        steps.append(_step(SummaryChoice, stage, summaries=summaries))
    steps += [
        _user_step(Step(OWN, stage, each.version, uses_target=True, code=code), sides)
        for code, each in blocks
        if each.uses_target
    ]
    return with_named_blocks(steps, names)


def with_named_blocks(steps: Sequence[Step], names: Collection[str]) -> list[Step]:
    """The steps, plus any of the `BY_NAME` blocks in `names` that they lack."""
    missing = set(names) - {step.name for step in steps}
    steps = [*steps, *(_step(block, 0) for block in _GENERATED if block.name in missing)]
    if Embeddings.name in missing:
        # In the stage of the first automatic blocks, so that those don't build on its columns.
        stage = next(step.stage for step in steps if step.name == Encoding.name) - 2
        place = next(at for at, step in enumerate(steps) if step.stage > stage)
        steps.insert(place, _step(Embeddings, stage, **Embeddings.params()))
    return steps


def with_stack(steps: Sequence[Step], runs: Sequence[str], margin: bool) -> list[Step]:
    return [*steps, _step(Stack, 0, runs=list(runs), margin=margin)] if runs else list(steps)


def _step(block: type[Block], stage: int, **params: Any) -> Step:
    return Step(block.name, stage, block.version, block.uses_target, params)


def _user_step(step: Step, sides: SideTables) -> Step:
    """With all else that its code may read: any side table, and the data files that it names."""
    reads = {"tables": sides.digests, "files": step.code and step.code.data_files()}
    return replace(step, params={kind: digests for kind, digests in reads.items() if digests})


def block_of(step: Step) -> Feature:
    """A new, unfitted block."""
    if step.code is None:
        return _BLOCKS[step.name](**step.params)
    thing = _loaded(step.code)
    if step.name != ADAPTER:
        return as_block(thing)
    adapter = thing() if isinstance(thing, type) else thing
    if step.uses_target:
        title = f"The adapter's {type(adapter).__name__}.past_features"
        return PastFunction(adapter.past_features, title, in_polars=True)
    return adapter_block(adapter)


def adapter_block(adapter: Adapter) -> Feature:
    title = f"The adapter's {type(adapter).__name__}.features"
    return RowsFunction(adapter.features, title, in_polars=True)


def as_block(thing: Any) -> Feature:
    if isinstance(thing, Feature):
        return copy.deepcopy(thing)
    if isinstance(thing, type) and issubclass(thing, Feature):
        with extensions.blamed_on(f"Making the feature {thing.__name__}"):
            return thing()
    if not callable(thing):
        raise DataError(
            f"Features come from a function, a kagglekit.Feature or file.py:name, not {thing!r}."
        )
    return _function_block(thing)


def load_feature(feature: Any) -> tuple[Code, Feature]:
    """The code that one value of `--features` names, and its block."""
    if code := Code.of(feature, extensions.FEATURES):
        return code, as_block(_loaded(code))
    raise DataError(
        f"There is no installed feature {feature!r}. "
        f"{nearest(feature, [*BY_NAME, *extensions.installed(extensions.FEATURES)])} "
        "For your own, give file.py:name."
    )


def _loaded(code: Code) -> Any:
    with extensions.blamed_on(f"Loading {code.name}"):
        return code.load()


def _function_block(function: Callable[..., Any]) -> Block:
    title = f"The feature function {getattr(function, '__name__', type(function).__name__)}"
    try:
        parameters = inspect.signature(function).parameters
    except ValueError as error:
        raise DataError(
            f"{title} does not say what it takes. Call it from a function of your own, fn(rows)."
        ) from error
    if "past" in parameters:
        return PastFunction(function, title, wants_polars(function))
    required = [
        each
        for each in parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        if each.name not in ON_REQUEST
    ]
    if len(required) == 2 or len(required) > 3:
        raise DataError(
            f"{title} takes {len(required)} arguments. "
            "Write it as fn(rows), or as fn(rows, train, y) if it uses the target."
        )
    kind = TargetFunction if len(required) == 3 else RowsFunction
    return kind(function, title, wants_polars(function))
