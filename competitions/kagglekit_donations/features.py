"""What the other donations to a candidate look like. None of it sees a party."""

import polars as pl

# The file names no candidate, but a race and a standing in it come close.
CANDIDATE = ["cycle", "cand_office_st", "cand_office", "cand_status"]
GROUPS = {
    "candidate": CANDIDATE,
    "report": [*CANDIDATE, "rpt_tp"],
    "state": ["state"],
    "candidate_amount": [*CANDIDATE, "transaction_amt"],
    "candidate_state": [*CANDIDATE, "state"],
    "amount": ["cycle", "transaction_amt"],
}
AT_HOME = pl.col("state") == pl.col("cand_office_st")
TRAITS = {
    "engineers": pl.col("classification") == "Engineer",
    "earmarked": pl.col("transaction_tp").cast(pl.String) == "15E",
    "amount": pl.col("transaction_amt").log1p(),
    "at_home": AT_HOME,
}
# A small group's mean is drawn towards everyone's, as if it had this many average rows more.
SMOOTHING = 5


def with_profiles(rows: pl.DataFrame) -> pl.DataFrame:
    """A profile is left out if the user has dropped a column that it needs."""
    columns = [AT_HOME.cast(pl.Int8).alias("at_home")]
    for group, keys in GROUPS.items():
        size = pl.len().over(keys)
        columns.append(size.log().alias(f"{group}_rows"))
        for name, trait in TRAITS.items():
            value = trait.cast(pl.Float64)
            mean = (value.sum().over(keys) + SMOOTHING * value.mean()) / (size + SMOOTHING)
            columns.append(mean.alias(f"{group}_{name}"))
    return rows.with_columns(
        each for each in columns if set(each.meta.root_names()) <= set(rows.columns)
    )
