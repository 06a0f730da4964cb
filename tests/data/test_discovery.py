import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from kagglekit import DataError
from kagglekit.io import archives
from kagglekit.io.discovery import find_tables

TRAIN, TEST, SAMPLE = "id,x,y\n1,5,0\n2,6,1\n", "id,x\n3,7\n", "id,y\n3,0\n"
USUAL = {"train.csv": TRAIN, "test.csv": TEST, "sample_submission.csv": SAMPLE}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def written(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder


def renamed(*names):
    return dict(zip(names, USUAL.values(), strict=True))


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        USUAL,
        renamed("Train.CSV", "Test.csv", "SampleSubmission.csv"),
        renamed("train.csv", "test.csv", "gender_submission.csv"),
        renamed("train.csv", "test.csv", "submission.csv"),
        {name.replace("csv", "gz"): gzip.compress(text.encode()) for name, text in USUAL.items()},
        {f"{name}.bz2": bz2.compress(text.encode()) for name, text in USUAL.items()},
        {f"{name}.xz": lzma.compress(text.encode()) for name, text in USUAL.items()},
        renamed("cs-training.csv", "cs-test.csv", "sampleEntry.csv"),
        renamed("train_V2.csv", "test_V2.csv", "sample_submission_V2.csv"),
        renamed("train/train.csv", "test/test.csv", "test/sample_solution.csv"),
        renamed("train.csv", "test_v2.csv", "submission_format.csv"),
        {f"{name}.zip": zipped({name: text}) for name, text in USUAL.items()},
        {name.replace(".csv", ".zip"): zipped({name: text}) for name, text in USUAL.items()},
        {f"{name}.gz": gzip.compress(text.encode()) for name, text in USUAL.items()},
        renamed("train.csv", "test.csv", "knn_benchmark.csv") | {"rf_benchmark.csv": SAMPLE},
        {"bundle.zip": zipped({f"data/{name}": text for name, text in USUAL.items()})},
        USUAL | {"train.csv.zip": zipped({"train.csv": TRAIN}), "images.zip": "never opened"},
        USUAL | {"train_extra.csv": "a,b\n" + "1,2\n" * 50, "test_extra.csv": "a,b\n1,2\n"},
        USUAL | {"submission.csv": "id,y\n3,1\n", ".kagglekit/train.csv": "a\n1\n"},
    ],
)
def test_the_three_tables_are_found(tmp_path, files, packed):
    path = written(tmp_path, {"all.zip": zipped(files)} if packed else files)
    tables = find_tables(path / "all.zip" if packed else path)
    assert (tables.train.shape, tables.test.rows()) == ((2, 3), [("3", "7")])
    assert tables.sample.rows() == [("3", "0")]
    assert all("extra" in name for name in tables.sides)


def test_other_files_are_side_tables_unless_they_hold_answers(tmp_path):
    extra = {
        "visits.csv": "ID,page\n1,a\n",
        "original.csv": "id,x\n1,9\n3,9\n",
        "scores.csv": "id,y,spread\n1,9,1\n3,9,1\n",
        "shops.csv": "shop,town\n1,a\n",
        "broken.csv": b"\xff\xfe",
        "solution.csv": "id,y\n3,1\n",
        "answers.csv": "id,y,Usage\n3,1,Public\n",
    }
    tables = find_tables(written(tmp_path, USUAL | extra))
    assert set(tables.sides) == set(extra) - {"solution.csv", "answers.csv"}
    assert tables.unused == ("solution.csv",)
    assert tables.answers.rows() == [("3", "1", "Public")]


def test_one_labelled_file_is_a_frame(tmp_path):
    written(tmp_path, {"input.csv": TRAIN, "submission.csv": SAMPLE, "README.md": "Hello"})
    assert find_tables(tmp_path).shape == find_tables(tmp_path / "input.csv").shape == (2, 3)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no sample submission"),
        (renamed("train.csv.7z", "test.csv.7z", "sample.csv.7z"), "7z are not supported"),
        (renamed("train.tar.gz", "test.csv", "sample.csv"), "not supported. Unpack"),
        (renamed("train.csv", "new.csv", "sample_submission.csv"), "no table with test"),
        ({f"{at}/{name}": text for at in "ab" for name, text in USUAL.items()}, "more than one"),
        ({"all.zip": zipped(USUAL)[:-30]}, "can't be unpacked"),
    ],
)
def test_what_is_missing_or_doubtful_is_named(tmp_path, files, cause):
    with pytest.raises(DataError, match=cause):
        find_tables(written(tmp_path, files))


def test_unpacking_opens_nested_zips(tmp_path):
    inner = {"data/train.csv.zip": zipped({"train.csv": TRAIN}), "test.csv": TEST}
    archives.unpack(written(tmp_path, {"all.zip": zipped(inner)}) / "all.zip", tmp_path / "out")
    found = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert found == {"all.zip", "out/data/train.csv", "out/test.csv"}
    assert (tmp_path / "out/data/train.csv").read_text(encoding="utf-8") == TRAIN


@pytest.mark.parametrize("name", ["../out.csv", "a/../../out.csv", "..\\out.csv", "{here}/out.csv"])
def test_unpacking_writes_nothing_if_a_path_leaves_the_folder(tmp_path, name):
    inner = zipped({name.format(here=tmp_path): TEST})
    written(tmp_path, {"all.zip": zipped({"test.csv": TEST, "inner.zip": inner})})
    with pytest.raises(DataError, match="out of its folder"):
        archives.unpack(tmp_path / "all.zip", tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["all.zip"]


@pytest.mark.parametrize("gap", ["", "NA"])
def test_one_table_is_cut_where_the_sample_asks_for_an_empty_target(tmp_path, gap):
    data = f"x,y,ID\n5,0,1\n7,{gap},3\n6,1,2\n"
    tables = find_tables(written(tmp_path, {"data.csv": data, "sample_submission.csv": SAMPLE}))
    assert (tables.train["ID"].to_list(), tables.test.rows()) == (["1", "2"], [("7", "3")])


def test_training_rows_that_share_the_samples_ids_are_no_test_set(tmp_path):
    with pytest.raises(DataError, match="no table with test"):
        find_tables(written(tmp_path, {"train.csv": TRAIN, "sample.csv": "id,y\n2,0\n"}))


def test_records_in_json_are_a_table(tmp_path):
    files = {
        "train.json": '[{"id": 1, "x": ["salt", "rye flour"], "y": true}, {"id": 2, "y": false}]',
        "test.json.zip": zipped({"test.json": '[{"id": 3, "x": []}]'}),
        "sample_submission.csv": SAMPLE,
    }
    tables = find_tables(written(tmp_path, files))
    assert tables.train.rows() == [("1", "salt, rye flour", "True"), ("2", None, "False")]
    assert tables.test.rows() == [("3", None)]


@pytest.mark.parametrize("text", ["", "[1, 2]", '[{"a": 1', "3", '{"a": [1], "b": [1, 2]}'])
def test_other_json_is_refused(tmp_path, text):
    with pytest.raises(DataError):
        find_tables(written(tmp_path, {"train.json": text}))
