"""Which training columns the sample asks for, under which metric and in which form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from kagglekit.data import labels
from kagglekit.data.columns import examples, infer
from kagglekit.data.labels import MAX_CLASSES
from kagglekit.data.layout import Form, Target
from kagglekit.data.questions import Ask, choose, column_named
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import loose, matched, words
from kagglekit.io.tables import as_text
from kagglekit.metrics.metric import Metric

_RANGE_WORDS = {"lower", "upper", "low", "high", "lo", "hi", "min", "max", "median", "mean", "std"}
_SAY_TARGET = "Say which with --target."


@dataclass(frozen=True)
class Match:
    """A training column, and the sample's columns that ask for it."""

    name: str
    columns: tuple[str, ...]
    classes: tuple[str, ...] = ()
    """One for each column, where the sample has a column for each class."""


def match_targets(
    train: pl.DataFrame,
    candidates: Sequence[str],
    asked: Sequence[str],
    stated: Sequence[str],
    ask: Ask | None,
    forms: Sequence[Form] = (),
) -> list[Match]:
    """`candidates` are the columns that only train fills; `asked`, the sample's but for the id.

    `forms` are those of the metric, if it is known.
    """
    stated = [column_named(name, train.columns, "in train to be the target") for name in stated]
    by_name = matched(asked, stated or candidates)
    if len(by_name) < len(asked) and not stated:
        by_name = matched(asked, train.columns)
    if len(by_name) == len(asked) >= len(stated):
        return [Match(by_name[column], (column,)) for column in asked]
    if len(stated) > 1:
        return _paired(stated, asked, by_name)
    names = list(stated or candidates)
    if len(asked) > 1:
        return [_by_classes(train, names, asked, ask)]
    if not names:
        raise DataError(
            f"The sample asks for {asked[0]}, but train has no such column, nor any that test "
            "lacks. Check that train holds the labels, or name the target with --target."
        )
    if len(names) > 1:
        names = [name for name in names if _can_be_scored(train[name], forms)] or names
        names = [name for name in names if _is_meant(train[name], asked[0])] or names
    if len(names) > 1:
        question = f"The sample asks for {asked[0]}. Which training column is that?"
        names = [choose(question, names, _SAY_TARGET, ask)]
    return [Match(names[0], (asked[0],))]


def fitting_metrics(match: Match, cells: pl.Series, shown: pl.Series) -> list[str]:
    """The metrics that suit a target, given its cells in train and those `shown` in the sample."""
    if match.classes:
        return ["logloss", "auc", "balanced-logloss"]
    classes = labels.distinct(cells.head(10_000))
    numeric = labels.are_numbers(classes) or not _are_classes(cells)
    for_values = ["rmse", "mse", "rmsle", "mae", "medae", "mape", "smape", "rmspe", "r2"]
    if numeric and not _are_classes(cells):
        return for_values
    if len(classes) == 2:
        return ["auc", "logloss", "accuracy", "f1", "mcc", "gini", "balanced-logloss"]
    guesses = (as_text(shown)[0] or "").split()
    if len(guesses) > 1 and set(guesses) <= set(classes):
        return [f"map@{len(guesses)}"]
    for_labels = ["accuracy", "f1-macro", "balanced-accuracy", "mcc"]
    return [*for_labels, "qwk", "rmse", "rmsle", "mae"] if numeric else for_labels


def form_for(metric: Metric, cells: pl.Series, per_class: bool) -> Form:
    """The metric's favourite form among those that the files allow."""
    allowed: set[Form] = {"probabilities"} if per_class else {"value", "label", "ordinal", "top-k"}
    if not per_class and "probability" in metric.forms and _has_two_labels(cells):
        allowed.add("probability")
    for form in metric.forms:
        if form in allowed:
            return form
    if "probability" in metric.forms and not per_class and _are_shares(cells):
        raise DataError(
            f"{cells.name} holds probabilities, not classes, and {metric.name} on such labels is "
            "not supported. With --metric rmse they are learnt as numbers."
        )
    found = (
        "the sample has a column for each class"
        if per_class
        else f"it has {cells.n_unique():,} different values and one column in the sample"
    )
    raise DataError(
        f"{metric.name} does not fit the target {cells.name}: {found}. "
        "Give --metric the one on the competition's Evaluation page."
    )


def describe_target(
    match: Match,
    cells: pl.Series,
    shown: pl.Series,
    metric: Metric,
    positive: str | None,
    ask: Ask | None,
) -> Target:
    form = form_for(metric, cells, bool(match.classes))
    if form == "value":
        return Target(match.name, form, match.columns)
    classes = list(match.classes) or classes_of(cells, metric)
    if form in ("label", "top-k"):
        _check_single_labels(match.name, classes, shown, form)
    if form == "ordinal" and not labels.are_numbers(classes):
        raise DataError(
            f"{metric.name} needs classes in order, but those of {match.name} are "
            f"{listed(classes)}. Number them, or choose another metric with --metric."
        )
    if metric.name == "f1" and len(classes) > 2:
        raise DataError(
            f"f1 scores two classes, but {match.name} has {len(classes)}. Give --metric f1-macro, "
            "or accuracy if Kaggle's F1 is micro-averaged, which is the same number."
        )
    if len(classes) == 2 and form != "ordinal":
        matters = positive_matters(form, metric)
        classes = positive_last(cells, classes, positive, match.columns[0], matters, ask)
    if match.classes:
        column_of = dict(zip(match.classes, match.columns, strict=True))
        return Target(match.name, form, tuple(map(column_of.__getitem__, classes)), tuple(classes))
    target = Target(match.name, form, match.columns, tuple(classes))
    return target if form == "probability" else _in_sample_spelling(target, shown)


def classes_of(cells: pl.Series, metric: Metric) -> list[str]:
    if (count := cells.n_unique()) > MAX_CLASSES or not _are_classes(cells, MAX_CLASSES):
        raise DataError(
            f"{metric.name} scores classes, but {cells.name} has {count:,} different values, such "
            f"as {examples(cells)} (the limit is {MAX_CLASSES:,} classes, named by text or whole "
            "numbers). For a quantity, give --metric one such as rmse."
        )
    classes = labels.distinct(cells)
    if len(classes) < 2:
        raise DataError(
            f"The target {cells.name} holds only {listed(classes)}, so there is nothing to learn. "
            "Check the training file, or name the target with --target."
        )
    return classes


def positive_matters(form: Form, metric: Metric) -> bool:
    """Whether the file or its score depends on which of two classes is the positive one."""
    return form == "probability" or metric.name == "f1"


def positive_last(
    cells: pl.Series,
    classes: list[str],
    stated: str | None,
    column: str,
    matters: bool,
    ask: Ask | None,
) -> list[str]:
    """Two classes with the positive one second. The user is asked only where that `matters`."""
    if stated is not None:
        keys = {labels.label_key(label): label for label in classes}
        if (positive := keys.get(labels.label_key(stated))) is None:
            raise DataError(
                f"The positive class {stated!r} is not among those of {cells.name}: "
                f"{listed(classes)}. Give --positive one of these."
            )
    else:
        positive = (matters and _named_class(cells, column)) or labels.evident_positive(classes)
    if positive is None and matters:
        question = f"Which class of {cells.name} is the positive one, that the sample asks about?"
        positive = choose(question, classes, "Say which with --positive.", ask)
    return sorted(classes, key=lambda label: label == positive)


def _paired(stated: Sequence[str], asked: Sequence[str], by_name: dict[str, str]) -> list[Match]:
    """Targets that the user lists in the sample's order, under names of their own."""
    if len(stated) != len(asked):
        raise DataError(
            f"The targets are {listed(stated)}, but the sample asks for {listed(asked)}. "
            "Give --target one training column for each."
        )
    rest = (name for name in stated if name not in by_name.values())
    return [Match(by_name.get(column) or next(rest), (column,)) for column in asked]


def _by_classes(
    train: pl.DataFrame, names: Sequence[str], asked: Sequence[str], ask: Ask | None
) -> Match:
    matches, near = {}, ""
    for name in names:
        if train[name].head(10_000).n_unique() > 2 * len(asked) + 1:
            continue
        classes = labels.distinct(train[name])
        found = labels.class_columns(classes, asked)
        lacking = set(classes) - set(found.values())
        if not lacking and len(classes) >= max(2, len(asked) / 2):
            column_of = {label: column for column, label in found.items()}
            order = labels.ordered(list(column_of))
            matches[name] = Match(name, tuple(column_of[each] for each in order), tuple(order))
        elif len(lacking) <= len(classes) / 2:
            near = (
                f" {name} comes close, but the sample has no column for {listed(sorted(lacking))}."
            )
    values = [name for name in names if not _are_classes(train[name])]
    if not matches and not near and values and (len(names) == 1 or _name_a_range(asked)):
        raise DataError(
            f"The sample asks for {len(asked)} numbers ({listed(asked)}) where train has one "
            f"({listed(values)}). Intervals, quantiles and distributions are not supported."
        )
    if not matches:
        raise DataError(
            f"The sample's columns ({listed(asked)}) are neither columns of train nor the classes "
            f"of one.{near} Check the files, or name the targets with --target."
        )
    named = [name for name in matches if loose(name) in loose(asked[0])] or list(matches)
    if len(named) > 1:
        question = "The sample's columns fit the classes of several columns. Which is the target?"
        return matches[choose(question, named, _SAY_TARGET, ask)]
    return matches[named[0]]


def _name_a_range(columns: Sequence[str]) -> bool:
    return all(any(w in _RANGE_WORDS or w.isdigit() for w in words(name)) for name in columns)


def _are_shares(cells: pl.Series) -> bool:
    values = infer(cells).values
    return values.dtype == pl.Float64 and bool(values.is_between(0, 1).all())


def _check_single_labels(name: str, classes: list[str], shown: pl.Series, form: Form) -> None:
    """Stop where a cell of the target lists several labels."""
    if not (spaced := [label for label in classes if len(label.split()) > 1]):
        return
    tags = {tag for label in classes for tag in label.split()}
    example = as_text(shown)[0] or ""
    listed_in_sample = example not in classes and set(example.split() or [""]) <= tags
    if len(spaced) > 1 and (listed_in_sample or tags <= set(classes)):
        raise DataError(
            f"The target {name} holds lists of tags, such as {spaced[0]!r}. Several labels in one "
            "cell are not supported."
        )
    if form == "top-k":
        raise DataError(
            f"Spaces separate the classes in a row, but these classes of {name} "
            f"contain one: {listed(spaced)}. Spell them in train as the sample does."
        )


def _can_be_scored(cells: pl.Series, forms: Sequence[Form]) -> bool:
    """Whether a column could be the target behind one column of the sample."""
    if "probability" in forms and _has_two_labels(cells):
        return True
    if "value" in forms or "ordinal" in forms:
        return infer(cells).kind == "number"
    if "probability" in forms:
        return False
    return _are_classes(cells, MAX_CLASSES) and cells.n_unique() < cells.count()


def _is_meant(cells: pl.Series, column: str) -> bool:
    """Whether a sample column names the column, as `PredictedPrice` does, or a class of it."""
    named = set(words(cells.name)) <= set(words(column))
    return named or _named_class(cells, column) is not None


def _named_class(cells: pl.Series, column: str) -> str | None:
    """The one of two classes that a sample column is named after, alone or behind the target."""
    classes = labels.distinct(cells) if _has_two_labels(cells) else []
    named = [each for each in classes if loose(column) in (loose(each), loose(cells.name + each))]
    return named[0] if named else None


def _has_two_labels(cells: pl.Series) -> bool:
    return all(len(labels.distinct(part)) <= 2 for part in (cells.head(1000), cells))


def _are_classes(cells: pl.Series, most: int = 30) -> bool:
    """Whether values are words, a few numbers, or up to `most` whole numbers."""
    values = labels.distinct(cells.head(10_000))
    if not labels.are_numbers([value for value in values if value != "NA"]):
        return True
    return len(values) <= 30 or (
        len(values) <= most and all("." not in labels.label_key(value) for value in values)
    )


def _in_sample_spelling(target: Target, shown: pl.Series) -> Target:
    """Labels go into the file, so they must be of the sample's vocabulary."""
    used = as_text(shown).drop_nulls().unique(maintain_order=True).head(MAX_CLASSES).to_list()
    if target.form == "top-k":
        used = [label for cell in used for label in cell.split()]
    if labels.are_numbers(target.classes) and labels.are_numbers(used):
        # A scorer that reads integers refuses 1.0, and one that reads floats accepts 1.
        pointed = any(label.endswith(".0") for label in used)
        plain = tuple(map(labels.label_key, target.classes))
        return target if pointed else replace(target, classes=plain)
    spelled = {labels.label_key(label): label for label in used}
    keys = [labels.label_key(label) for label in target.classes]
    if used and not spelled.keys() & set(keys):
        if shown.n_unique() == 1 and labels.is_placeholder(as_text(shown)[0], target.classes):
            return _in_sample_spelling(target, shown.clear())
        raise DataError(
            f"Train spells the classes of {target.name} as {listed(target.classes)}, but the "
            f"sample holds {listed(used)}. If Kaggle wants the sample's labels, write them in "
            "train; if it wants probabilities, check --metric."
        )
    if set(keys) == {"True", "False"} and used:
        case = next(case for case in (str.lower, str.upper, str) if case(used[0]) == used[0])
        return replace(target, classes=tuple(map(case, keys)))
    pairs = zip(keys, target.classes, strict=True)
    return replace(target, classes=tuple(spelled.get(key, own.strip()) for key, own in pairs))
