"""The target by itself, and against the columns that say most about it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import SupportsIndex

import numpy as np

from kagglekit.data.layout import known
from kagglekit.reports.data.survey import Survey
from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import COLOURS, Bars, Panel, Picture
from kagglekit.reports.levels import Levels, levels_of, numbers_of, sampled, shares_of
from kagglekit.wording import amount, counted, first_of, named, percent, shortened

_TARGETS, _CLASSES, _RANKED, _DETAILED = 12, 50, 15, 5
_PAIRED, _PAIRED_AMONG, _PAIRED_ROWS = 4, 20, 1_500
_WORTH_TELLING = 0.005
_SKEWED = 1.5


def distribution(survey: Survey, folds: int) -> Section:
    targets, truth = survey.targets, survey.dataset.truth
    if len(targets) > 1 and all(len(target.classes) == 2 for target in targets):
        shares = np.array([each[known(each)].mean() for each in truth])
        names = [f"{shortened(each.name)} = {shortened(each.classes[1])}" for each in targets]
        order = np.argsort(-shares, kind="stable")
        shown, common, rare = order[:_CLASSES], order[0], order[-1]
        text = (
            f"The {len(targets)} targets range from {names[common]} in {percent(shares[common])} "
            f"of the rows to {names[rare]} in {percent(shares[rare])}."
        )
        if np.min(truth) == 0 and np.sum(truth, axis=0).max() == 1:
            text += " No row has two of them, so they could be learnt as classes of one target."
        labels, texts = [names[each] for each in shown], [percent(shares[each]) for each in shown]
        note = first_of(len(shown), len(targets), "commonest")
        bars = Bars("Share of the rows", labels, shares[shown], texts, note=note)
        return Section("The targets", [bars], [Finding("note", "target", text)])
    section = Section("The targets" if len(targets) > 1 else "The target")
    section.note = first_of(_TARGETS, len(targets), "first")
    for number, target in enumerate(targets[:_TARGETS]):
        if target.classes:
            _add_classes(section, survey, number, folds)
        else:
            _add_values(section, survey, number)
    return section


def relations(survey: Survey) -> Section:
    section = Section("What predicts the target")
    columns = sorted([*survey.columns, *survey.date_parts()], key=lambda each: -each.strength)
    # The luckiest of many useless columns explains about this much.
    by_chance = (4 + 2.5 * np.log(len(columns))) / len(survey.rows)
    least = max(_WORTH_TELLING, by_chance)
    if not (strong := [each for each in columns if each.strength >= least]):
        text = "No column says much about the target by itself."
        section.findings.append(Finding("note", "strongest", text))
        return section
    ranked = strong[:_RANKED]
    parts = [f"{column.label} ({percent(column.strength)})" for column in strong[:3]]
    text = (
        f"The columns that explain most of the target's variance by themselves: {', '.join(parts)}."
    )
    section.findings.append(Finding("note", "strongest", text, [each.name for each in strong[:3]]))
    if codes := [column.name for column in strong if column.kind == "code"]:
        text = f"Numbers that say far more as categories than by their size: {named(codes)}."
        section.findings.append(Finding("note", "codes", text, codes))
    section.panels.append(
        Bars(
            "Each column by itself",
            [column.label for column in ranked],
            np.array([column.strength for column in ranked]),
            [percent(column.strength) for column in ranked],
            note="The share of the target's variance that it explains in rows left out.",
        )
    )
    for column in strong[:_DETAILED]:
        levels = levels_of(survey.train_sample(column), 10)
        target = column.explains.argmax()
        section.panels.append(target_by(survey, column.label, levels, target, survey.rows))
    section.panels += _pair_plot(survey)
    return section


def target_by(
    survey: Survey,
    title: str,
    levels: Levels,
    target: SupportsIndex,
    rows: np.ndarray | slice = slice(None),
) -> Bars:
    """The target in each level of those rows."""
    described, truth = survey.targets[target], survey.dataset.truth[target][rows]
    levels, truth = Levels(levels.codes[known(truth)], levels.names), truth[known(truth)]
    name = shortened(described.name)
    if described.is_numeric:
        values = _values(described.classes, truth)
        means, overall = levels.means(values), values.mean()
        note = f"Mean {name}. The bars start at the overall mean, {amount(overall)}."
        return Bars(title, levels.names, means - overall, list(map(amount, means)), note=note)
    if len(described.classes) == 2:
        shares = levels.means(truth)
        texts = [
            f"{percent(share)} of {count:,}"
            for share, count in zip(shares, levels.counts, strict=True)
        ]
        note = f"The share of rows with {name} = {shortened(described.classes[1])}."
        return Bars(title, levels.names, shares, texts, note=note)
    classes = Levels(truth, list(map(shortened, described.classes))).commonest(len(COLOURS))
    return Bars(
        title,
        levels.names,
        shares_of(levels.crossed(classes)),
        [f"{count:,}" for count in levels.counts],
        stacked=True,
        legend=classes.names,
        note=f"Shares of {name}, and the number of rows.",
    )


def _values(classes: tuple[str, ...], truth: np.ndarray) -> np.ndarray:
    """An ordinal target's labels where they are whole numbers, and else its steps."""
    if classes and all(label.removeprefix("-").isdecimal() for label in classes):
        return np.array(classes, float)[truth]
    return truth


def _add_classes(section: Section, survey: Survey, number: int, folds: int) -> None:
    target, truth = survey.targets[number], survey.dataset.truth[number]
    classes = Levels(truth[known(truth)], list(map(shortened, target.classes)))
    name, counts, names = shortened(target.name), classes.counts, classes.names
    shares, order = shares_of(counts), np.argsort(-counts, kind="stable")
    shown = np.sort(order[:_CLASSES]) if target.is_numeric else order[:_CLASSES]
    section.panels.append(
        Bars(
            name,
            [names[each] for each in shown],
            shares[shown],
            [f"{counts[each]:,} ({percent(shares[each])})" for each in shown],
            note="Training rows in each class." + first_of(len(shown), len(names), "commonest"),
        )
    )
    text = (
        f"{name} has {counted(len(names), 'class', 'classes')}, from {names[order[0]]} in "
        f"{percent(shares[order[0]])} of the rows to {names[order[-1]]} in "
        f"{percent(shares[order[-1]])}."
    )
    section.findings.append(Finding("note", "target", text, [target.name]))
    if rare := [f"{names[k]} ({counts[k]})" for k in order[::-1] if counts[k] < 2 * folds]:
        text = f"Classes of {name} with too few rows to learn or to score well: {named(rare)}."
        section.findings.append(Finding("note", "rare-classes", text, [target.name]))


def _add_values(section: Section, survey: Survey, number: int) -> None:
    target, values = survey.targets[number], survey.dataset.truth[number]
    values = values[known(values)]
    name, metric = shortened(target.name), survey.dataset.layout.metric
    section.panels.append(_histogram(name, values))
    low, middle, high = map(amount, np.quantile(values, [0, 0.5, 1]))
    text = f"{name} runs from {low} to {high}, with a median of {middle}."
    distinct, counts = np.unique(values, return_counts=True)
    if counts.max() > len(values) / 5:
        share = percent(counts.max() / len(values))
        text += f" It is exactly {amount(distinct[counts.argmax()])} in {share} of the rows."
    skewed = ((values - values.mean()) ** 3).mean() > _SKEWED * values.std() ** 3
    if metric.logarithmic:
        text += f" {metric.name} scores its logarithm, so small values count as much as large ones."
    elif skewed:
        text += " It has a long tail of large values."
    if (metric.logarithmic or skewed) and values.min() >= 0:
        section.panels.append(_histogram(f"log(1 + {name})", np.log1p(values)))
    section.findings.append(Finding("note", "target", text, [target.name]))


def _histogram(name: str, values: np.ndarray) -> Picture:
    return Picture(name, plots.histogram(values), [name], ["rows"])


def _near(values: np.ndarray) -> np.ndarray:
    """Without the few values so far out that they would squeeze the rest into a line."""
    low, high = np.nanquantile(values, [0.005, 0.995])
    far = abs(values - (low + high) / 2) > 3 * (high - low) if high > low else False
    return np.where(far, np.nan, values)


def _pair_plot(survey: Survey) -> Iterator[Panel]:
    numbers = [
        column
        for column in survey.columns
        if column.kind == "number" and survey.train_sample(column).n_unique() > 10
    ]
    if len(numbers) < 2 or len(survey.columns) > _PAIRED_AMONG:
        return
    shown = np.random.default_rng(0).permutation(sampled(len(survey.rows), _PAIRED_ROWS))
    classes = survey.classes(0, survey.rows).commonest(len(COLOURS))
    columns = [
        _near(numbers_of(survey.train_sample(column)))[shown] for column in numbers[:_PAIRED]
    ]
    names = [column.label for column in numbers[:_PAIRED]]
    note = (
        f"{counted(len(shown), 'training row')}, coloured by {shortened(survey.targets[0].name)}."
    )
    note += first_of(len(names), len(numbers), "strongest columns")
    picture = Picture("Pairs of numbers", plots.pairs(columns, classes.codes[shown]), names, names)
    yield replace(picture, note=note, legend=classes.names, wide=True)
