"""Generated files shaped like Home Credit: applications, and six side tables two steps deep."""

from pathlib import Path

import numpy as np
import polars as pl

# Each table's parent and key, its rows for each application, its time, numbers and categories.
TABLES = {
    "bureau": ("", "SK_ID_CURR", 5, "DAYS_CREDIT", 9, {"CREDIT_ACTIVE": 4, "CREDIT_TYPE": 12}),
    "previous": (
        "",
        "SK_ID_CURR",
        5,
        "DAYS_DECISION",
        12,
        {"NAME_CONTRACT_STATUS": 4, "NAME_GOODS": 20, "CHANNEL_TYPE": 8, "NAME_YIELD": 5},
    ),
    "bureau_balance": ("bureau", "SK_ID_BUREAU", 44, "MONTHS_BALANCE", 0, {"STATUS": 8}),
    "pos_cash": ("previous", "SK_ID_PREV", 17, "MONTHS_BALANCE", 4, {"POS_STATUS": 6}),
    "installments": ("previous", "SK_ID_PREV", 23, "DAYS_INSTALMENT", 5, {}),
    "credit_card": ("previous", "SK_ID_PREV", 6, "MONTHS_BALANCE", 12, {"CARD_STATUS": 5}),
}
OWN_KEYS = {"bureau": "SK_ID_BUREAU", "previous": "SK_ID_PREV"}


def write_competition(folder: Path, applications: int, side_rows: int) -> None:
    """The target depends on one column of the applications and on one of `bureau`."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    ids = {"": 100_000 + rng.permutation(applications)}
    risk = rng.normal(size=applications)
    for number, (name, (parent, key, share, time, numbers, levels)) in enumerate(TABLES.items()):
        rows = side_rows * share // sum(each[2] for each in TABLES.values())
        owner = rng.integers(len(ids[parent]), size=rows)
        # As in the real files, the monthly balances of one loan lie together.
        owner = np.sort(owner) if name == "bureau_balance" else owner
        table = {key: ids[parent][owner]}
        if name in OWN_KEYS:
            ids[name] = table[OWN_KEYS[name]] = 10**8 * (number + 1) + rng.permutation(rows)
        table[time] = -rng.integers(3_000 if time.startswith("DAYS") else 96, size=rows)
        for at in range(numbers):
            values = rng.normal(size=rows) + (risk[owner] if (name, at) == ("bureau", 0) else 0)
            values = np.where(rng.random(rows) < 0.1, np.nan, np.exp(8 + values).round(2))
            table[f"AMT_{name.upper()}_{chr(65 + at)}"] = pl.Series(values, nan_to_null=True)
        for column, count in levels.items():
            words = pl.Series([f"{column[:4].title()} {chr(65 + at)}" for at in range(count)])
            table[column] = words.gather(np.minimum(rng.geometric(0.4, rows) - 1, count - 1))
        pl.DataFrame(table).write_csv(folder / f"{name}.csv")

    own = {f"EXT_SOURCE_{chr(65 + at)}": rng.normal(size=applications).round(4) for at in range(20)}
    odds = risk + own["EXT_SOURCE_A"] + rng.logistic(size=applications)
    rows = pl.DataFrame({"SK_ID_CURR": ids[""], "TARGET": (odds > 3).astype(int), **own})
    test = rows[: applications // 7].drop("TARGET")
    rows[test.height :].write_csv(folder / "application_train.csv")
    test.write_csv(folder / "application_test.csv")
    test.select("SK_ID_CURR", TARGET=0.5).write_csv(folder / "sample_submission.csv")
