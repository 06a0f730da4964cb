"""Joins and summaries on generated files shaped like Home Credit, and beside featuretools."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from home_credit import write_competition
from measure import Measured, measure

PEER = Path(__file__).with_name("featuretools_peer.py")
SIDE_ROWS_EACH = 100


def join(folder: Path, keep: bool) -> None:
    """From the CSV files to the joined columns, as `train` does it."""
    import polars as pl

    from kagglekit import Adapter
    from kagglekit.data.build import build_dataset
    from kagglekit.data.settings import Settings
    from kagglekit.io.discovery import find_tables

    started = time.perf_counter()
    tables, store = find_tables(folder), folder.with_suffix(".sides")
    dataset = build_dataset(tables, Adapter(), Settings(metric="auc"), store=store)[0].with_keys
    planned = time.perf_counter()
    rows, sides = pl.concat([dataset.train, dataset.test]), dataset.side_tables
    is_train = pl.int_range(len(rows), eager=True) < len(dataset.train)
    joined = sides.joins.apply(rows, is_train, sides.scans)
    times = {"planning": planned - started, "joining": time.perf_counter() - planned}
    print(json.dumps(times | {"columns": joined.width, "cpu": time.process_time()}))
    if keep:
        (store / "joins.json").write_text(json.dumps(sides.to_json()["joins"]), encoding="utf-8")
        joined.with_columns(rows["SK_ID_CURR"]).write_parquet(store / "joined.parquet")


def show(method: str, rows: int, side_rows: int, measured: Measured) -> dict[str, float]:
    told = json.loads(measured.stdout)
    parts = f"{told['planning']:.1f} s | {told['joining']:.1f} s | {told['cpu']:.1f} s"
    print(f"| {method} | {rows:,} | {side_rows:,} | {told['columns']} | {parts} | {measured} |")
    return told


def main(arguments: argparse.Namespace, scratch: Path) -> None:
    def ours(name: str, rows: int, side_rows: int, *more: str) -> tuple[Measured, dict[str, float]]:
        write_competition(scratch / name, rows, side_rows)
        measured = measure(sys.executable, __file__, "--join", scratch / name, *more)
        return measured, show("kagglekit", rows, side_rows, measured)

    print("| Method | Rows | Side rows | Columns | Read, plan | Join | CPU | Wall | Peak memory |")
    print("|---|---|---|---|---|---|---|---|---|")
    rows, few = arguments.rows, arguments.peer_rows
    tenth, _ = ours("tenth", rows, rows * SIDE_ROWS_EACH // 10)
    whole, _ = ours("whole", rows, rows * SIDE_ROWS_EACH)
    findings = [f"Ten times the side rows take {whole.seconds / tenth.seconds:.1f} times as long."]
    if arguments.featuretools:
        small, times = ours("few", few, few * SIDE_ROWS_EACH, "--keep")
        peer = measure(arguments.featuretools, PEER, scratch / "few", scratch / "few.sides")
        told = show("featuretools", few, few * SIDE_ROWS_EACH, peer)
        findings.append(
            f"featuretools takes {told['joining'] / times['joining']:.1f} times as long to join, "
            f"and {peer.seconds / small.seconds:.1f} times in all. "
            f"{told['agreeing']} columns agree."
        )
    print("", *findings, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000, help="each has 100 side rows")
    parser.add_argument("--featuretools", help="the Python of an environment with it and pyarrow")
    parser.add_argument("--peer-rows", type=int, default=30_000, help="for that comparison")
    parser.add_argument("--join", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--keep", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.join:
        join(given.join, given.keep)
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(given, Path(temporary))
