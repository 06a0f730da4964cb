from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kagglekit import Matrix, ModelError, Table
from kagglekit.models.matrix import SCALES
from kagglekit.testing.samples import TASKS, easy_rows

NAN = np.nan


def table(numbers, categories=None, cardinality=5):
    numbers = np.array(numbers, np.float32)
    codes = np.zeros((len(numbers), 0)) if categories is None else np.array(categories)
    roles = [("plain",) * each.shape[1] for each in (numbers, codes)]
    return Table(numbers, codes.astype(np.int32), (cardinality,) * codes.shape[1], *roles)


@pytest.mark.parametrize(
    ("scale", "expected"),
    [("none", [1, 3, 2]), ("minmax", [0, 1, 0.5]), ("standard", [-1, 1, 0])],
)
def test_numbers_are_scaled_and_gaps_filled_and_flagged(scale, expected):
    given = table([[1, 7, NAN], [3, 7, NAN], [NAN, 7, NAN]])
    found = Matrix(scale).fit(given).transform(given)
    np.testing.assert_allclose(found, np.column_stack([expected, [0, 0, 1]]))


def test_a_constant_with_gaps_keeps_its_flag():
    given = table([[1], [NAN], [1]])
    assert Matrix(fill=False).fit(given).transform(given).tolist() == [[0], [1], [0]]


def test_one_hot_keeps_the_commonest_values_and_drops_constant_categories():
    matrix = Matrix(levels=2).fit(table([[]] * 5, [[1, 2], [1, 2], [3, 2], [3, 2], [2, 2]]))
    found = matrix.transform(table([[]] * 4, [[3, 1], [1, 1], [2, 1], [4, 1]]))
    assert found.tolist() == [[0, 1], [1, 0], [0, 0], [0, 0]]


def test_unskew_draws_in_a_long_tail_and_keeps_the_order():
    given = table(np.sort(np.random.default_rng(0).lognormal(0, 2, (500, 1)), axis=0))
    plain, drawn = (Matrix(s).fit(given).transform(given)[:, 0] for s in ("standard", "unskew"))
    assert drawn.max() < plain.max() / 2
    assert (np.diff(drawn) >= 0).all()


cells = st.floats(width=32, allow_infinity=False)


@given(*[arrays(np.float32, (12, 3), elements=cells)] * 2, st.sampled_from(SCALES))
@pytest.mark.filterwarnings("error")
def test_any_numbers_give_a_finite_matrix(training, new, scale):
    matrix = Matrix(scale).fit(table(training))
    assert np.isfinite(matrix.transform(table(new))).all()


def test_sparse_and_dense_agree_and_importance_follows_the_columns():
    given = replace(easy_rows(TASKS["binary"]).table, number_roles=("plain", "target", "plain"))
    dense, sparse = (Matrix(text=7, skip=("target",), sparse=s).fit(given) for s in (False, True))
    found = dense.transform(given)
    np.testing.assert_array_equal(found, sparse.transform(given).toarray())
    assert dense.importance(np.ones(found.shape[1])).tolist() == [1, 0, 1, 4, 4, 7]


def test_a_mistyped_scale_is_refused():
    with pytest.raises(ModelError, match="Did you mean standard"):
        Matrix("standart")
