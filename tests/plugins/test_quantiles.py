import numpy as np
import pytest

from kagglekit import Context, Rows, Table, Task
from kagglekit.execution.source import ModelSource


@pytest.mark.parametrize("name", ["prior", "lightgbm", "xgboost", "catboost", "hist-gb", "mlp"])
def test_a_bundled_model_predicts_the_quantile_that_is_asked_for(name):
    if name in ("xgboost", "catboost"):
        pytest.importorskip(name)
    random = np.random.default_rng(0)
    x = random.random((1500, 1), np.float32)
    y = (1 + 3 * x[:, 0]) * random.normal(size=1500)
    table = Table(x, np.empty((1500, 0), np.int32), (), ("plain",), ())
    model = ModelSource.find(name).load()()
    rows = Rows(table, y, None, (np.arange(1500) % 10).astype(np.int8))
    model.fit(rows, Context(Task("absolute", quantile=0.9)))
    assert np.mean(y <= model.predict(table)) == pytest.approx(0.9, abs=0.04)
