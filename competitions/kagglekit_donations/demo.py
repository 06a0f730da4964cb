"""Made-up donations with the real file's columns, and leanings to learn."""

import numpy as np
import polars as pl

_STATES = ["CA", "TX", "WA", "NY", "MA", "MD", "CO", "IL", "VA", "FL", "PA", "OH", "OR", "AZ"]
_LEVELS = {
    "cand_office_st": ["US", *_STATES],
    "cand_office": ["P", "H", "S"],
    "cand_status": ["C", "F", "N", "P"],
    "rpt_tp": ["Q3", "30G", "M4", "YE", "M5", "M3", "M10", "Q2"],
    "transaction_tp": ["15", "15E", "11"],
    "entity_tp": ["IND", "CAN", "ORG"],
    "state": _STATES,
    "classification": ["Engineer", "Scientist", "Math-Stat"],
    "cycle": ["2016.0", "2012.0", "2008.0", "2010.0", "2014.0"],
}


def generate(rows: int) -> pl.DataFrame:
    world, chance = np.random.default_rng(0), np.random.default_rng(1)
    amount = 5 * np.ceil(chance.lognormal(3, 1.2, rows))
    leaning = 0.4 * np.log(amount / 100) - 1.5
    codes = {}
    for name, levels in _LEVELS.items():
        shares = 1 / np.arange(1, len(levels) + 1) ** 1.3
        codes[name] = chance.choice(len(levels), rows, p=shares / shares.sum())
        pull = world.normal(0, 0.6, len(levels))[codes[name]]
        leaning += pull - pull.mean()
    # Each race has a leaning of its own, which neither its state nor its year shows.
    races = world.normal(0, 1, (len(_LEVELS["cand_office_st"]), len(_LEVELS["cycle"])))
    leaning += races[codes["cand_office_st"], codes["cycle"]]
    party = np.where(chance.logistic(size=rows) < leaning, "REP", "DEM")
    columns = {name: pl.Series(levels).gather(codes[name]) for name, levels in _LEVELS.items()}
    amounts = pl.Series(amount).cast(pl.String)
    return pl.DataFrame({"cand_pty_affiliation": party, **columns, "transaction_amt": amounts})
