"""Results as a person reads them, in a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import RenderableType
from rich.jupyter import JupyterMixin
from rich.table import Column, Table
from rich.text import Text

from kagglekit.features.steps import BY_NAME, OWN
from kagglekit.progress import plain
from kagglekit.wording import number, setting, with_margin

if TYPE_CHECKING:
    from kagglekit.runs.run import Run

DEMO = "Demo data: it is generated, so no score here says anything about the real competition."


class Result(JupyterMixin):
    """What a command returns: `lines` for people, `summary` for programs."""

    def lines(self) -> Iterator[RenderableType]:
        raise NotImplementedError

    def summary(self) -> Any:
        raise NotImplementedError

    def __rich_console__(self, console: object, options: object) -> Iterator[RenderableType]:
        return self.lines()


def fact(label: str, value: object, style: str = "") -> Text:
    return Text.assemble((f"{label:<13}", "dim"), plain(value, style))


def facts(label: str, values: Iterable[object], style: str = "") -> Iterator[Text]:
    """A line for each value, with the label on the first."""
    for place, value in enumerate(values):
        yield fact("" if place else label, value, style)


def note_lines(notes: Iterable[str]) -> list[Text]:
    return [fact("Note", note, "yellow") for note in notes]


def table(*headers: str, numbers: tuple[str, ...] = ()) -> Table:
    """Words fold when the terminal is narrow; numbers stay whole."""
    columns = [
        Column(plain(each), justify="right", no_wrap=True)
        if each in numbers
        else Column(plain(each), overflow="fold")
        for each in headers
    ]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=0)


def settings_of(run: Run) -> str:
    """What sets a Run apart from its model's defaults."""
    recipe, settings = run.recipe, dict(run.params)
    if recipe.seeds[0]:
        settings["seed"] = recipe.seeds[0]
    if recipe.seeds[1:]:
        settings["seeds"] = len(recipe.seeds)
    if chosen := [step.label for step in recipe.features if step.name in (OWN, *BY_NAME)]:
        settings["features"] = "+".join(chosen)
    if recipe.extra_weight != 1:
        settings["extra-weight"] = recipe.extra_weight
    named = {**vars(recipe.selection), "stack": recipe.stack["runs"]}
    settings |= {key: ",".join(values) for key, values in named.items() if values}
    if recipe.pseudo:
        settings["pseudo"] = recipe.pseudo
    words = [f"{key}={setting(value)}" for key, value in settings.items()]
    flags = {
        "margin": recipe.stack["margin"],
        "extra-train": recipe.extra_fingerprint,
        "refit": recipe.refit,
    }
    return " ".join([*words, *(flag for flag, is_set in flags.items() if is_set)])


def demo_lines(is_demo: bool) -> list[Text]:
    return [plain(DEMO, "yellow")] if is_demo else []


def weighted_by(weight: str | None) -> str:
    return f", weighted by {weight}" if weight else ""


def run_lines(run: Run, with_members: bool = True) -> Iterator[Text]:
    from kagglekit.runs.ranking import margin  # It loads NumPy, which --help does without.

    yield from demo_lines(run.problem.demo)
    yield fact("Run", run.title, "bold")
    if settings := settings_of(run):
        yield fact("Settings", settings)
    share = f"{run.covered} of " if run.covered < run.problem.fold_count else ""
    score = (
        f"{run.metric} {with_margin(run.local_score, margin(run))} over {share}{run.problem.split}"
    )
    yield fact("Local score", score + weighted_by(run.problem.weight), "bold green")
    for metric, other in run.other_scores.items():
        yield fact("", f"{metric} {number(other)}")
    yield fact("Baseline", f"{number(run.baseline)} ({run.baseline_model})")
    members = run.members if with_members and run.kind == "blend" else {}
    yield from facts("Weights", (f"{weight:6.3f}  {id}" for id, weight in members.items()))
    yield from note_lines(run.notes)
