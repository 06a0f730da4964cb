"""From a tabular Kaggle competition's raw files to a checked, scored, uploaded submission."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kagglekit.api.catalog import installed as installed
    from kagglekit.api.competition import Competition as Competition
    from kagglekit.contracts.adapter import Adapter as Adapter
    from kagglekit.contracts.adapter import Tables as Tables
    from kagglekit.contracts.charts import Chart as Chart
    from kagglekit.contracts.charts import MapChart as MapChart
    from kagglekit.contracts.charts import ProfileChart as ProfileChart
    from kagglekit.contracts.charts import ShareChart as ShareChart
    from kagglekit.contracts.feature import Feature as Feature
    from kagglekit.contracts.feature import Frame as Frame
    from kagglekit.contracts.groups import group_means as group_means
    from kagglekit.contracts.model import Candidate as Candidate
    from kagglekit.contracts.model import Context as Context
    from kagglekit.contracts.model import Model as Model
    from kagglekit.contracts.model import Plan as Plan
    from kagglekit.contracts.model import Range as Range
    from kagglekit.contracts.model import Shape as Shape
    from kagglekit.contracts.model import Task as Task
    from kagglekit.contracts.past import Past as Past
    from kagglekit.contracts.series import Series as Series
    from kagglekit.contracts.series import Timeline as Timeline
    from kagglekit.contracts.shocks import without_shocks as without_shocks
    from kagglekit.contracts.table import Rows as Rows
    from kagglekit.contracts.table import Table as Table
    from kagglekit.errors import DataError as DataError
    from kagglekit.errors import KaggleError as KaggleError
    from kagglekit.errors import KagglekitError as KagglekitError
    from kagglekit.errors import ModelError as ModelError
    from kagglekit.errors import SubmissionError as SubmissionError
    from kagglekit.models.boosting import BoostedModel as BoostedModel
    from kagglekit.models.estimator import EstimatorModel as EstimatorModel
    from kagglekit.models.inner import Batch as Batch
    from kagglekit.models.matrix import Matrix as Matrix
    from kagglekit.models.optional_imports import hidden_from as hidden_from
    from kagglekit.models.rounds import Rounds as Rounds
    from kagglekit.results.leaderboard import Leaderboard as Leaderboard
    from kagglekit.results.report import Report as Report
    from kagglekit.results.submission import Submission as Submission
    from kagglekit.runs.run import Run as Run
    from kagglekit.scaffold.packages import new_package as new_package

# Names load on first use, so that `kagglekit --help` imports no numeric library.
_EXPORTS = {
    "api.catalog": ["installed"],
    "api.competition": ["Competition"],
    "results.leaderboard": ["Leaderboard"],
    "results.report": ["Report"],
    "results.submission": ["Submission"],
    "runs.run": ["Run"],
    "scaffold.packages": ["new_package"],
    "contracts.adapter": ["Adapter", "Tables"],
    "contracts.charts": ["Chart", "MapChart", "ProfileChart", "ShareChart"],
    "contracts.feature": ["Feature", "Frame"],
    "contracts.groups": ["group_means"],
    "contracts.model": ["Candidate", "Context", "Model", "Plan", "Range", "Shape", "Task"],
    "contracts.past": ["Past"],
    "contracts.series": ["Series", "Timeline"],
    "contracts.shocks": ["without_shocks"],
    "contracts.table": ["Rows", "Table"],
    "errors": ["DataError", "KaggleError", "KagglekitError", "ModelError", "SubmissionError"],
    "models.boosting": ["BoostedModel"],
    "models.rounds": ["Rounds"],
    "models.estimator": ["EstimatorModel"],
    "models.inner": ["Batch"],
    "models.matrix": ["Matrix"],
    "models.optional_imports": ["hidden_from"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kagglekit' has no attribute {name!r}")
    return getattr(import_module(f"kagglekit.{_HOMES[name]}"), name)
