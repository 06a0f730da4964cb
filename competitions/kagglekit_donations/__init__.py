"""Political donations by US scientists: did this one go to a Republican?"""

import polars as pl

from kagglekit import Adapter, Chart, DataError
from kagglekit_donations.demo import generate
from kagglekit_donations.features import with_profiles
from kagglekit_donations.plots import charts

COLUMNS = (
    "cand_pty_affiliation",
    "cand_office_st",
    "cand_office",
    "cand_status",
    "rpt_tp",
    "transaction_tp",
    "entity_tp",
    "state",
    "classification",
    "cycle",
    "transaction_amt",
)
PARTY, AMOUNT = COLUMNS[0], COLUMNS[-1]


class Donations(Adapter):
    """Takes the tutorial's `input.csv`, or FiveThirtyEight's `science_federal_giving.csv`."""

    metric = "auc"
    other_metrics = ("logloss",)
    id = "id"
    target = PARTY
    positive = "REP"
    test_size = 0.2

    def labelled(self, table: pl.DataFrame | None) -> pl.DataFrame | None:
        if table is None:
            return None
        table = table.rename(lambda name: name.lower().replace(" ", "_"))
        if missing := [name for name in COLUMNS if name not in table.columns]:
            raise DataError(
                f"The donations file lacks the column(s) {', '.join(missing)}. Give --data "
                "input.csv, or FiveThirtyEight's science_federal_giving.csv."
            )
        rows = table.select(COLUMNS).with_row_index(self.id)
        rows = rows.filter(pl.col(PARTY).str.strip_chars().is_in(["DEM", "REP"]))
        if table.width <= len(COLUMNS) + 1:
            return rows
        # The source file, cleaned as the tutorial's was: no gaps, and no refunds.
        whole = pl.all_horizontal(pl.col(COLUMNS).cast(pl.String) != "NA")
        return rows.filter(whole, pl.col(AMOUNT).cast(pl.Float64, strict=False) > 0)

    def features(self, rows: pl.DataFrame) -> pl.DataFrame:
        return with_profiles(rows)

    def plots(self, rows: pl.DataFrame) -> list[Chart]:
        return charts(rows)

    def demo(self, rows: int) -> pl.DataFrame:
        return generate(rows).select(COLUMNS)
