"""The limits at their real values, in a process with little memory and time."""

import gzip
import io
import os
import subprocess
import sys
import zipfile

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

CAPPED = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_DATA, (1500 * 10**6,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
runpy.run_module("kagglekit", run_name="__main__")
"""
SMALL = "id,x,y\n1,5,0\n2,6,1\n"


def zipped(name, content, declared=None):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr(name, content)
        writer.filelist[0].file_size = declared or len(content)
    return archive.getvalue()


def nested():
    content = zipped("a.csv", SMALL)
    for _ in range(4):
        content = zipped("more.zip", content)
    return content


def wide_text():
    lines = [",".join(f"c{n}" for n in range(20_000)), *[",".join("1" * 20_000)] * 60]
    return "\n".join([*lines, *["1"] * 100_000]).encode()


def wide_parquet():
    content = io.BytesIO()
    pq.write_table(pa.table({f"c{n}": pa.nulls(10**6) for n in range(2_001)}), content)
    return content.getvalue()


def refusal(data):
    words = ["folds", "large", "--data", data, "--target", "y", "--metric", "accuracy"]
    threads = dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *words, "--workspace", "space", "--out", "folds.csv"],
        cwd=data.parent,
        env=os.environ | threads,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.zip", lambda: zipped("a.csv", SMALL, 51 * 10**9), "limit of 50 GB"),
        ("a.zip", lambda: zipped("a.csv", SMALL, 9 * 10**9), "limit of 8 GB"),
        ("a.xlsx", lambda: zipped("xl/workbook.xml", "", 9 * 10**9), "limit of 8 GB"),
        ("a.csv.gz", lambda: gzip.compress(b"0" * 10**7) * 2_000, "limit of 8 GB"),
        ("a.zip", nested, "nested in more than 4 zips"),
        ("a.csv", wide_text, "by 20,000 columns is beyond the limit"),
        ("a.parquet", wide_parquet, "by 2,001 columns is beyond the limit"),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content())
    assert cause in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("rows", "classes", "cause"),
    [(20_000, 5_001, "limit is 5,000 classes"), (400_001, 5_000, "by 5,000 classes is beyond")],
)
def test_too_many_classes_are_refused(tmp_path, rows, classes, cause):
    row = pl.int_range(rows)
    pl.select(x=row % 7, y=row % classes).write_csv(tmp_path / "a.csv")
    assert cause in refusal(tmp_path / "a.csv")
