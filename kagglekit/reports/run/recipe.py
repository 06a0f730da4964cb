"""How a Run was made: what `show` tells."""

from kagglekit.errors import listed
from kagglekit.reports.drawing.page import Section
from kagglekit.reports.drawing.panels import Listing, Verbatim
from kagglekit.training.inspection.details import Details
from kagglekit.wording import counted, first_of, setting, shortened

_NAMES, _LOG_LINES = 60, 40


def recipe(details: Details) -> Section:
    section = Section("The recipe", note=" ".join(details.remarks))
    if details.command:
        section.panels.append(Verbatim("Make it again", details.command, wide=True))
    rows = [[key, setting(value)] for key, value in details.params.items()]
    rows += [
        [f"{key}, by fit", ", ".join(map(setting, values))]
        for key, values in details.params_by_fit.items()
    ]
    if rows:
        section.panels.append(Listing("Parameters", ["Name", "Value"], rows))
    if details.features:
        section.panels.append(_features(details))
    if rows := [[f"--{use}", run.title] for use, runs in details.inputs.items() for run in runs]:
        section.panels.append(Listing("Runs that it learnt from", ["As", "Run"], rows))
    if details.files:
        rows = [[each.what, str(each.path)] for each in details.files]
        section.panels.append(Listing("Files", ["What", "The Run's copy"], rows, wide=True))
    if details.log:
        path, text = list(details.log.items())[-1]
        lines = text.splitlines()
        note = f"The last of {counted(len(details.log), 'fit')} that printed: {path}."
        note += first_of(_LOG_LINES, len(lines), "last lines")
        section.panels.append(Verbatim("Log", "\n".join(lines[-_LOG_LINES:]), note=note, wide=True))
    return section


def _features(details: Details) -> Listing:
    by_source: dict[str, list[str]] = {}
    for each in details.features:
        by_source.setdefault(each.source, []).append(shortened(each.name))
    rows = [[source, listed(names, _NAMES)] for source, names in by_source.items()]
    return Listing("Features", ["From", "Columns"], rows, note="The most important first.")
