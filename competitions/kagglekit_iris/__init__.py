"""Fisher's irises: real data to practise on, with no download."""

import polars as pl

from kagglekit import Adapter


class Iris(Adapter):
    """Three species of iris from four measurements."""

    metric = "logloss"
    other_metrics = ("accuracy",)
    target = "species"
    test_size = 0.3

    def labelled(self, table: pl.DataFrame | None) -> pl.DataFrame:
        if table is not None:
            return table
        from sklearn.datasets import load_iris

        iris = load_iris()
        names = [name.removesuffix(" (cm)").replace(" ", "_") for name in iris.feature_names]
        species = pl.Series(self.target, iris.target_names[iris.target])
        return pl.DataFrame(iris.data, schema=names, orient="row").with_columns(species)
