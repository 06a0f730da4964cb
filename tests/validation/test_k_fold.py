import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, StratifiedKFold

from kagglekit.validation.k_fold import k_fold, stratified_k_fold


@pytest.mark.filterwarnings("ignore:The least populated class")
@given(st.lists(st.integers(0, 9), min_size=30, max_size=90), st.integers(2, 7), st.integers(0, 99))
def test_the_folds_are_those_of_scikit_learn(strata, count, seed):
    strata = np.array(strata)
    assume(np.bincount(strata).max() >= count)
    for splitter, fold in [
        (KFold, k_fold(len(strata), count, seed)),
        (StratifiedKFold, stratified_k_fold(strata, count, seed)),
    ]:
        splits = splitter(count, shuffle=True, random_state=seed).split(strata, strata)
        for number, (_, scored) in enumerate(splits):
            np.testing.assert_array_equal(np.flatnonzero(fold == number), scored)
