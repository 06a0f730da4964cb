import csv
import datetime as dt
import gzip
import io
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from kagglekit import DataError
from kagglekit.io.archives import on_disk
from kagglekit.io.dates import to_dates
from kagglekit.io.numbers import to_numbers
from kagglekit.io.tables import read_header, read_table, read_with_quirks

NAMES = ["id", "unit price", "label"]
ROWS = [("007", "0.5", "NA"), ("7", "1234.25", "None"), ("8", None, "a b"), ("9", "-3", "null")]
CLEAN = "id,unit price,label\n007,0.5,NA\n7,1234.25,None\n8,,a b\n9,-3,null\n"
BODY = CLEAN.partition("\n")[2]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "quirk"),
    [
        (CLEAN, None),
        ("\ufeff" + CLEAN, None),
        (CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("\n", "\r"), None),
        (CLEAN.rstrip(), None),
        (CLEAN + "\n\n", None),
        (CLEAN.replace(",,", ',"",').replace("007", '"007"'), None),
        (CLEAN.replace(",", "\t"), "tabs"),
        (CLEAN.replace(",", "|"), "bars"),
        (CLEAN.replace(",", ";"), "semicolons"),
        (CLEAN.replace(",", ";").replace(".", ","), "decimal commas"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"), "decimal commas"),
        (CLEAN.replace(",", ", "), "a space follows"),
        (CLEAN.replace("\n", ",\n"), "no name"),
        (CLEAN.replace("\n8", "\n\n  \n,,\n8"), "blank lines"),
        (" ID ,Unit_Price,LABEL\n" + BODY, "'LABEL' for 'label'"),
        ("Prices, as exported\n\n" + CLEAN, "above the table"),
        ("Prices,,\n,,\n" + CLEAN, "above the table"),
        ("sep=,\n" + CLEAN, "above the table"),
        (CLEAN + "Total,1231.75,\n", "totals"),
        (BODY, "no header"),
    ],
)
def test_a_resaved_file_gives_the_same_table_and_says_how_it_differs(saved, text, quirk):
    table, quirks = read_with_quirks(saved(text), NAMES)
    assert (table.columns, table.rows()) == (NAMES, ROWS)
    assert quirk in "; ".join(quirks) if quirk else quirks == []


@pytest.mark.parametrize("above", ["Prices\n", "Made,2024-01-31\n\n", "Keys,,Values\n", "# a\n"])
def test_the_header_is_found_without_expected_names(saved, above):
    table = read_table(saved(above + CLEAN))
    assert (table.columns, table.rows()) == (NAMES, ROWS)


@pytest.mark.parametrize(
    "text",
    ["id,0,1\nab,0.5,0.5\ncd,0.1,0.9", "id,3,7\n1,0,1\n2,1,0", "0,1,2\n5,6,7\n8,9,1", "a,b\nx,y"],
)
def test_a_header_of_numbers_or_above_words_is_still_a_header(saved, text):
    assert read_table(saved(text)).columns == text.partition("\n")[0].split(",")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BODY, "no header line"),
        ("", "is empty"),
        ("a,b,a\n1,2,3\n", "several columns named a"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: 3 fields"),
        ('a,b\n1,2\n"3,4\n5,6\n', "line 3: a quoted value"),
        ("a,b,c\n1,2,3\n4,5", "middle of a row"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (("a,b\n" + "1,x\n" * 9000 + "2,é\n").encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_file_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(DataError, match=rf"table\.csv.*{cause}"):
        read_table(saved(content))


@pytest.mark.parametrize("name", ["t.zip", "t.csv.gz", "t.parquet", "t.xlsx"])
def test_a_damaged_container_is_refused(saved, name):
    with pytest.raises(DataError, match=name):
        read_table(saved(CLEAN, name))


def test_inch_marks_join_no_rows(saved):
    table = read_table(saved('id,size\n1,5" pipe\n2,plain\n3,7" pipe\n4,plain\n'))
    assert table["size"].to_list() == ['5" pipe', "plain", '7" pipe', "plain"]


@given(st.lists(st.tuples(*[st.text(' ,;"\n\tab1.é', max_size=6)] * 2), min_size=1, max_size=80))
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, cells):
    rows = [(str(at), *row) for at, row in enumerate(cells)]
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([NAMES, *rows])
    assert read_table(path).fill_null("").rows() == rows


@pytest.mark.parametrize("last", ["0,1", "0,10", "1,1", "0,", "0"])
def test_a_sample_that_varies_only_late_is_read_in_full(saved, last):
    table = read_table(
        saved("id,a,b\n" + "".join(f"{n},0,1\n" for n in range(99)) + f"99,{last}\n")
    )
    assert table.row(98) == ("98", "0", "1")
    assert table.fill_null("").row(99) == ("99", *f"{last},".split(",")[:2])


def test_packed_files_and_frames_give_the_same_table(saved, tmp_path):
    frame = pl.DataFrame(ROWS, schema=NAMES, orient="row")
    frame.write_parquet(tmp_path / "table.parquet")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("table.csv", CLEAN)
        archive.writestr("__MACOSX/._table.csv", "junk")
    sources = [
        saved(gzip.compress(CLEAN.encode()), "table.CSV.gz"),
        saved(packed.getvalue(), "table.zip"),
        tmp_path / "table.parquet",
        frame,
        frame.to_pandas(),
        frame.to_pandas().set_index("id"),
    ]
    assert [read_table(source).rows() for source in sources] == [ROWS] * len(sources)


def test_typed_frames_are_spelled_as_pandas_writes_them():
    when = dt.datetime(2024, 1, 31, 8)
    frame = pd.DataFrame({"n": [2**53 + 1], "x": [float("nan")], "b": [True], "t": [when]})
    assert read_table(frame).row(0) == ("9007199254740993", None, "True", "2024-01-31 08:00:00")


def test_a_spreadsheet_keeps_digits_and_integers_below_a_title(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx") as book:
        book.add_worksheet().write(0, 0, "Notes")
        sheet = book.add_worksheet()
        rows = [["Prices"], [], NAMES, [1, 0.123456789012345, "007"], [2, 3, "NA"]]
        for at, row in enumerate(rows):
            sheet.write_row(at + 1, 1, row)
    assert read_table(tmp_path / "table.xlsx").rows() == [
        ("1", "0.123456789012345", "007"),
        ("2", "3", "NA"),
    ]


def test_numeric_columns_are_floats_only_if_all_parse(saved):
    assert read_with_quirks(saved(CLEAN), NAMES, ["unit price"])[0].dtypes[1] == pl.Float64
    assert read_with_quirks(saved(CLEAN), NAMES, ["label"])[0].rows() == ROWS


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2"],
        [" 1234.5 ", "\u22122"],
        ["1,234.5", "(2)"],
        ["1234,5", "-2"],
        ["1.234,5", "2-"],
        ["1\u00a0234,5", "-2,0"],
        ["$1,234.50", "-$2"],
        ["1.2345E+3", "-2e0"],
    ],
)
def test_spellings_of_numbers(cells):
    assert to_numbers(pl.Series([*cells, "NA", None])).to_list() == [1234.5, -2, None, None]


def test_a_comma_that_could_be_either_mark_is_refused():
    with pytest.raises(DataError, match="1,234 could mark decimals or thousands"):
        to_numbers(pl.Series("price", ["1,234", "5,678"]))


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S+02:00",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %H:%M",
    ],
)
def test_spellings_of_dates_beside_the_standard_one(spelling):
    times = [dt.datetime(2024, 2, 1, 8, 30), dt.datetime(2023, 1, 31, 17, 5)]
    cells = pl.Series([*map(str, times), *(time.strftime(spelling) for time in times)])
    assert to_dates(cells)[0].to_list() == times * 2


@pytest.mark.parametrize("cells", [["01/02/2024", "03/04/2024"], ["13/01/2024", "01/13/2024"]])
def test_dates_with_no_evident_order_are_refused(cells):
    with pytest.raises(DataError, match="day or the month first"):
        to_dates(pl.Series("when", cells))


@pytest.mark.parametrize("mark", "\t;|")
@pytest.mark.parametrize("paragraphs", [2, 9, 80])
def test_separators_in_a_long_quoted_text_do_not_count(tmp_path, mark, paragraphs):
    essay = "\n".join([f"One{mark}two"] * paragraphs)
    written = pl.DataFrame({"id": list("123456789"), "essay": essay, "mark": "3"})
    written.write_csv(tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv").equals(written)


def test_points_that_may_group_thousands_are_not_read_as_decimals():
    with pytest.raises(DataError, match=r"point in 2\.300 could mark"):
        to_numbers(pl.Series("visits", ["1.751", "850", "2.300"]))
    assert to_numbers(pl.Series(["1.751", "850", "2.3"])).to_list() == [1.751, 850, 2.3]
    assert to_numbers(pl.Series(["1.751", "850.000", "0"])).to_list() == [1.751, 850, 0]


LONG = CLEAN + BODY.replace("7,", "17,").replace("8,", "18,").replace("9,", "19,") * 2


@pytest.mark.parametrize(
    "text",
    [
        f"```csv\n{LONG}```\n",
        f"```\n{LONG}```",
        f"{LONG}(12 rows)\n",
        f"{LONG}\nMade on,today\n",
        LONG.replace("\n", "\n-,-,-\n", 1),
        LONG.replace("\n", "\n0/1,[m2],text\n", 1),
        f"{LONG}\nSource: the host\nExported today\n",
        f"{LONG}Total,3,\n\nEND\n",
        LONG.replace("\n", "\n,$,\n", 1),
        LONG.replace("\n", "\n,-,\n", 1),
        LONG.replace("\n", "\nnumber,number,text\n", 1),
        LONG.replace("\n18", "\nid,unit price,label\n18"),
        LONG.replace("\n18", "\n# second batch\n18"),
        LONG.replace("\n18", "\n// checked, by hand\n18"),
        LONG.replace("\n18", "\n-----\n18"),
    ],
)
def test_lines_that_are_no_data_are_left_out_and_named(saved, text):
    said = []
    assert read_table(saved(text), say=said.append).equals(read_table(saved(LONG)))
    assert "left out" in said[0]


@pytest.mark.parametrize("row", ["5,,", "x5,2,", "5,many,a", "NA,NA,NA"])
def test_an_odd_row_at_either_end_is_still_data(saved, row):
    assert len(read_table(saved(LONG.replace("\n", f"\n{row}\n", 1) + row + "\n"))) == 14


def test_one_row_in_a_fence_is_one_row(saved):
    assert read_table(saved("```\nid,x\n1,2\n```\n"), ["id", "x"]).rows() == [("1", "2")]


def test_two_lines_that_could_each_be_the_header_are_refused(saved):
    with pytest.raises(DataError, match="two header lines"):
        read_table(saved("Keys,Values\nid,y\n" + "1,0.5\n" * 9))


TITLES = ["a", '"Deluxe lamp', "b", "c", "d", 'screen 24"', '"Big" desk', "e"]


@pytest.mark.parametrize("mark", "\t;|")
@pytest.mark.parametrize("count", [3, 6, 8])
def test_a_stray_quote_is_text_where_every_line_is_a_row(saved, mark, count):
    lines = [
        ("id", "title", "y"),
        *((str(n), title, "1") for n, title in enumerate(TITLES[:count])),
    ]
    table = read_table(saved("".join(mark.join(line) + "\n" for line in lines)))
    assert table.rows() == lines[1:]


@pytest.mark.parametrize("end", ['24",1', '24,1"'])
def test_quotes_that_swallow_rows_of_a_csv_file_are_refused(saved, end):
    text = "id,title,y\n" + "".join(f"{n},{title},1\n" for n, title in enumerate(TITLES[:6]))
    text = text.replace('24",1', end)
    with pytest.raises(DataError, match=r"Deluxe lamp.*one value of 5 rows"):
        read_table(saved(text))


def test_a_quoted_tab_in_the_header_is_no_separator(saved):
    assert read_table(saved('a;"b\t";c\n' + "1;2;3\n" * 70)).columns == ["a", "b", "c"]


@pytest.mark.parametrize(
    "orient", ["records", "columns", "index", "split", "table", "lines", "list"]
)
def test_json_in_each_layout_of_pandas(saved, orient):
    frame = pd.DataFrame(ROWS, columns=NAMES, index=[4, 10, 2, 7])
    if orient == "list":
        text = pl.from_pandas(frame).select(pl.all().implode()).write_ndjson()
    else:
        text = frame.to_json(orient=orient.replace("lines", "records"), lines=orient == "lines")
    assert read_table(saved(text, "table.json"))[NAMES].rows() == ROWS


@pytest.mark.parametrize("form", ["parquet", "feather", "jsonl", "pandas"])
def test_nested_columns_are_flattened(tmp_path, form):
    frame = pl.DataFrame(
        {
            "at": [{"x": 1, "town": {"name": "Oslo"}}, {"x": 2, "town": {"name": "Rome"}}],
            "vector": [[1.5, 2.5], [3.5, 4.5]],
            "items": [[{"kind": "a", "n": 2}, {"kind": "b", "n": 4}], []],
            "grid": [[[1], [2, 3]], [[4]]],
        }
    )
    path = tmp_path / f"table.{form}"
    writers = {"parquet": frame.write_parquet, "feather": frame.write_ipc}
    writers.get(form, frame.write_ndjson)(path)
    table = read_table(frame.to_pandas() if form == "pandas" else path)
    shown = table["at.x", "at.town.name", "vector.1", "items.kind", "items.n.mean", "grid.len"]
    assert shown.rows() == [
        ("1", "Oslo", "2.5", "a, b", "3.0", "3"),
        ("2", "Rome", "4.5", None, None, "1"),
    ]


def test_a_header_is_read_though_the_first_megabyte_ends_inside_a_character(saved):
    for pad in ("", "x"):
        file = saved(f"id,text\n{pad}" + f"1,{'é' * 30_000}\n" * 30)
        assert read_header(on_disk(file)) == ["id", "text"]


@pytest.mark.parametrize(
    ("usual", "odd"),
    [("#tag,1,a", "#other,,"), ("some text,1,a", "# A title,,"), ("5,1,a", "#N/A,,")],
)
def test_a_row_that_begins_like_a_comment_may_be_data(saved, usual, odd):
    lines = ["first,n,label", *[usual] * 10, odd, *[usual] * 10]
    assert len(read_table(saved("\n".join(lines) + "\n"))) == 21


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (pd.PeriodIndex(["2024-01", None], freq="M"), ["2024-01", None]),
        (pd.cut([1, 9], [0, 2]), ["(0, 2]", None]),
        (pd.Categorical([1, "a"]), ["1", "a"]),
        (pd.arrays.SparseArray([1.5, float("nan")]), ["1.5", None]),
        (pd.to_timedelta(["500ms", "2min"]), ["0.5", "120"]),
    ],
)
def test_the_rarer_types_of_pandas_keep_their_values(values, text):
    assert read_table(pd.DataFrame({"id": [1, 2], "x": values}))["x"].to_list() == text
