"""What `show` returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import RenderableType

from kagglekit.progress import plain
from kagglekit.results.views import Result, fact, facts, run_lines, table
from kagglekit.training.inspection.details import Details
from kagglekit.training.inspection.importance import Importance
from kagglekit.wording import beside, counted, number, percent, setting

_FEATURES_SHOWN, _LOG_LINES = 30, 12


@dataclass(frozen=True)
class RunDetails(Details, Result):
    """How a Run was made, and what it learnt from."""

    importance: Importance | None = None
    """Permutation importance, if it was asked for."""

    def lines(self) -> Iterator[RenderableType]:
        yield from run_lines(self.run, with_members=False)
        yield fact("Folds", "  ".join(map(number, self.run.fold_scores)))
        if self.command:
            yield fact("Command", self.command)
        yield from facts("Note", self.remarks)
        yield from facts("Parameters", self._parameter_lines())
        for use, runs in self.inputs.items():
            yield from facts(use.capitalize(), (run.title for run in runs))
        yield from facts("Files", (f"{each.path} ({each.what})" for each in self.files))
        if self.members:
            yield from ("", self._member_table())
        if self.importance:
            yield from ("", *self._importance_lines(self.importance))
        elif self.features:
            yield from ("", *self._feature_lines())
        if self.log:
            yield from ("", *self._log_lines())

    def summary(self) -> dict[str, Any]:
        return self.run.summary() | {
            "command": self.command,
            "given_params": self.run.params,
            "params": self.params,
            "params_by_fit": self.params_by_fit,
            "features": [asdict(each) for each in self.features],
            "importance": self.importance and asdict(self.importance),
            "files": [{"what": each.what, "path": str(each.path)} for each in self.files],
            "members": [
                {"run": run.id, "name": run.name, "weight": weight, "local_score": run.local_score}
                for run, weight in self.members
            ],
            "inputs": {
                use: [{"run": run.id, "name": run.name} for run in runs]
                for use, runs in self.inputs.items()
            },
            "log": [{"path": str(path), "text": text} for path, text in self.log.items()],
            "notes": [*self.run.notes, *self.remarks],
        }

    def _parameter_lines(self) -> Iterator[str]:
        if self.params and self.run.kind != "blend":  # A blend's are under Settings.
            yield " ".join(f"{key}={setting(value)}" for key, value in self.params.items())
        for key, values in self.params_by_fit.items():
            yield f"{key}, by fit: {', '.join(map(setting, values))}"

    def _member_table(self) -> RenderableType:
        shown = table("Member", "Weight", "Local", numbers=("Weight", "Local"))
        for run, weight in self.members:
            shown.add_row(plain(run.title), f"{weight:.3f}", number(run.local_score))
        return shown

    def _feature_lines(self) -> Iterator[RenderableType]:
        measured = any(each.importance is not None for each in self.features)
        shown = table("Feature", "From", "Importance" if measured else "", numbers=("Importance",))
        for each in self.features[:_FEATURES_SHOWN]:
            share = "" if each.importance is None else percent(each.importance)
            shown.add_row(plain(each.name), plain(each.source), share)
        yield shown
        if rest := self.features[_FEATURES_SHOWN:]:
            yield plain(f"And {len(rest):,} more; --json lists all.", "dim")

    def _importance_lines(self, importance: Importance) -> Iterator[RenderableType]:
        sources = {each.name: each.source for each in self.features}
        shown = table("Feature", "From", "Loss", numbers=("Loss",))
        for name, loss in importance.losses.items():
            shown.add_row(
                plain(name), plain(sources.get(name, "")), beside(loss, self.run.local_score)
            )
        yield shown
        rows = counted(importance.rows, "scored row")
        yield plain(
            f"Loss: how much worse {self.run.metric} is on {rows} with that column shuffled.", "dim"
        )

    def _log_lines(self) -> Iterator[RenderableType]:
        path, text = list(self.log.items())[-1]
        yield fact("Log", f"{path} (the last of {counted(len(self.log), 'fit')} that printed)")
        yield from (plain(line, "dim") for line in text.splitlines()[-_LOG_LINES:])
