"""A report: findings first, then sections of pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from jinja2 import Environment, PackageLoader, StrictUndefined

from kagglekit.reports.drawing.panels import COLOURS, Panel

# alarm: can make a score wrong   check: worth a look   note: good to know   clear: tested, and fine
Severity = Literal["alarm", "check", "note", "clear"]


@dataclass(frozen=True)
class Finding:
    """One thing that a report has to say, and the columns that it concerns."""

    level: Severity
    kind: str
    text: str
    columns: Sequence[str] = ()


@dataclass
class Section:
    """A heading with its findings and charts."""

    title: str
    panels: list[Panel] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    note: str = ""


@dataclass(frozen=True)
class Page:
    """A whole report, which renders as one HTML file."""

    title: str
    subtitle: str
    facts: Mapping[str, str]
    sections: Sequence[Section]

    @property
    def findings(self) -> list[Finding]:
        """The gravest first."""
        found = [finding for section in self.sections for finding in section.findings]
        return sorted(found, key=lambda finding: get_args(Severity).index(finding.level))

    def html(self, banner: str) -> str:
        templates = Environment(
            loader=PackageLoader("kagglekit.reports.drawing", "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.globals |= {"zip": zip, "type": type}
        return templates.get_template("page.html").render(page=self, banner=banner, colours=COLOURS)
