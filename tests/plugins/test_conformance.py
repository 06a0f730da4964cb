"""Every installed model and adapter passes the checks that authors are given."""

from importlib.metadata import entry_points

import pytest

from kagglekit.testing import AdapterChecks, ModelChecks

# Fewer trees and epochs change the time that the checks take, and no path through the code.
QUICK = {
    "mlp": {"epochs": 8, "members": 1},
    "random-forest": {"n_estimators": 12},
    "extra-trees": {"n_estimators": 12},
    "hist-gb": {"max_iter": 12, "learning_rate": 0.2},
    **{
        name: {"learning_rate": 0.2, "n_estimators": 20}
        for name in ("lightgbm", "xgboost", "catboost")
    },
}


def bundled(group):
    points = [point for point in entry_points(group=group) if point.dist.name == "kagglekit"]
    # The checks' rows form no series, so the forecasters have tests of their own.
    points = [point for point in points if point.module != "kagglekit_forecast"]
    return pytest.fixture(
        scope="class", autouse=True, params=points, ids=[point.name for point in points]
    )


class TestBundledModels(ModelChecks):
    @bundled("kagglekit.models")
    @classmethod
    def each_model(cls, request):
        cls.name, cls.model = request.param.name, request.param.load()
        cls.params = QUICK.get(cls.name, {})

    def _assert_learns(self, task, rows, new):
        if self.name != "prior":
            return super()._assert_learns(task, rows, new)
        with pytest.raises(AssertionError, match="not clearly better"):
            return super()._assert_learns(task, rows, new)


class TestBundledAdapters(AdapterChecks):
    @bundled("kagglekit.competitions")
    @classmethod
    def each_adapter(cls, request):
        cls.adapter = request.param.load()
