"""Folds that the user brings as an array."""

import numpy as np
import pytest
from small_tables import with_labels

from kagglekit import DataError
from kagglekit.validation.fold_file import read_fold_file


def folds_from(folder, dtype):
    np.save(folder / "own.npy", np.array([0, 1, 1, 0]).astype(dtype))
    return read_fold_file(folder / "own.npy", with_labels(range(4), "rmse")[0]).tolist()


@pytest.mark.parametrize("dtype", [bool, ">i4", np.float16, np.longdouble, str])
def test_any_type_of_number_will_do(tmp_path, dtype):
    assert folds_from(tmp_path, dtype) == [0, 1, 1, 0]


@pytest.mark.parametrize("dtype", [complex, "datetime64[s]", [("fold", int)]])
def test_other_types_are_refused(tmp_path, dtype):
    with pytest.raises(DataError, match="Save the folds as integers"):
        folds_from(tmp_path, dtype)
