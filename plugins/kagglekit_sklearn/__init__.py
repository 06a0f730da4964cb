"""Classic models from scikit-learn, each with the preparation that it needs."""

from kagglekit import hidden_from

with hidden_from(__name__, "pandas", "pyarrow", "rich"):
    import sklearn  # noqa: F401

from kagglekit_sklearn.discriminant import Lda
from kagglekit_sklearn.distances import Knn, Svm
from kagglekit_sklearn.hist_gb import HistGb
from kagglekit_sklearn.kernels import KernelRidge
from kagglekit_sklearn.linear import Linear
from kagglekit_sklearn.naive_bayes import NaiveBayes
from kagglekit_sklearn.trees import ExtraTrees, RandomForest, Tree

__all__ = [
    "ExtraTrees",
    "HistGb",
    "KernelRidge",
    "Knn",
    "Lda",
    "Linear",
    "NaiveBayes",
    "RandomForest",
    "Svm",
    "Tree",
]
