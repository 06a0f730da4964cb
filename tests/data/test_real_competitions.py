import pytest

from kagglekit import Adapter
from kagglekit.data.build import build_dataset
from kagglekit.data.conform import conform
from kagglekit.data.settings import Settings
from kagglekit.io.discovery import find_tables
from kagglekit.validation.plan import plan_folds

# The metric; then the first target, its form, the numbers of targets and inputs, and the split.
EXPECTED = {
    "titanic": "accuracy Survived label 1 10 stratified",
    "spaceship-titanic": "accuracy Transported label 1 13 PassengerId:prefix",
    "house-prices-advanced-regression-techniques": "rmsle SalePrice value 1 79 plain",
    "bike-sharing-demand": "rmsle count value 1 9 datetime:week",
    "amazon-employee-access-challenge": "auc ACTION probability 1 9 stratified",
    "spooky-author-identification": "logloss author probabilities 1 1 stratified",
    "otto-group-product-classification-challenge": "logloss target probabilities 1 93 stratified",
    "playground-series-s3e26": "logloss Status probabilities 1 18 stratified",
    "playground-series-s3e5": "qwk quality ordinal 1 11 stratified",
    "playground-series-s3e13": "map@3 prognosis top-k 1 64 stratified",
    "playground-series-s4e3": "auc Pastry probability 7 27 plain",
    "sf-crime": "logloss Category probabilities 1 6 Dates:week",
}


@pytest.mark.parametrize("slug", EXPECTED)
def test_the_metric_is_all_that_needs_saying(real_data, slug):
    metric, *expected = EXPECTED[slug].split()
    tables = find_tables(real_data / (slug if slug == "sf-crime" else f"kaggle/{slug}.zip"))
    dataset, settings, _ = build_dataset(tables, Adapter(), Settings(metric=metric))
    _, settings = plan_folds(dataset, Adapter(), settings)
    targets, split = dataset.layout.targets, settings.split_by or settings.split
    found = targets[0].name, targets[0].form, len(targets), dataset.train.width, split
    assert list(map(str, found)) == expected
    assert conform(dataset, tables.test)[1].equals(dataset.test)
