"""The folds of scikit-learn's shuffled `KFold` and `StratifiedKFold`, row for row.

Importing scikit-learn for these alone would cost a command most of a second and 100 MB.
"""

import numpy as np


def k_fold(rows: int, count: int, seed: int) -> np.ndarray:
    fold = np.empty(rows, np.int16)
    fold[np.random.RandomState(seed).permutation(rows)] = np.sort(np.arange(rows) % count)
    return fold


def stratified_k_fold(strata: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The strata are dealt out in order of first appearance, and then each is shuffled."""
    _, first_rows, stratum, sizes = np.unique(
        strata, return_index=True, return_inverse=True, return_counts=True
    )
    by_stratum = np.argsort(first_rows[stratum], kind="stable")
    ends = np.cumsum(sizes[np.argsort(first_rows)])
    dealt = np.split(np.arange(len(strata)) % count, ends[:-1])
    random, fold = np.random.RandomState(seed), np.empty(len(strata), np.int16)
    fold[by_stratum] = np.concatenate([random.permutation(np.sort(each)) for each in dealt])
    return fold
