"""Text as numbers, however they are spelled."""

import polars as pl

from kagglekit.errors import DataError

_MISSING = [
    "",
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "null",
    "none",
    "nil",
    "?",
    "-",
    "--",
    ".",
    "\\n",
]
_DIGITS = r"^[-+]?(\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)?([{point}]\d+)?([eE][-+]?\d+)?$"
_WITH_POINT = _DIGITS.format(group=",", point=".")
_WITH_COMMA = _DIGITS.format(group=".", point=",")


def to_numbers(text: pl.Series) -> pl.Series:
    """Float64, with null wherever a cell is no number. `nan` and `inf` stay what they say."""
    if text.dtype.is_numeric() or text.dtype == pl.Boolean:
        return text.cast(pl.Float64)
    text = text.cast(pl.String)
    _check_points(text)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    if not text.filter(numbers.is_null()).str.contains(r"\d").any():
        return numbers
    text = (
        text.str.normalize("NFKC")
        .str.replace("\u2212", "-", literal=True)
        .str.replace_all(r"[$€£¥%]", "")
        .str.strip_chars()
        .str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-${1}${2}")
    )
    group, point = (".", ",") if _has_decimal_commas(text) else (",", ".")
    plain = text.str.replace_all(f"[{group} ']", "").str.replace(point, ".", literal=True)
    fits = text.str.contains(_WITH_COMMA if point == "," else _WITH_POINT).fill_null(False)
    return plain.zip_with(fits, text).cast(pl.Float64, strict=False)


def is_missing_mark(text: pl.Series) -> pl.Series:
    """Whether each cell is a way to write that a number is missing, or a spreadsheet's error."""
    mark = text.str.strip_chars().str.to_lowercase()
    return (mark.is_in(_MISSING) | mark.str.contains(r"^#[a-z/0]+[!?]?$")).fill_null(True)


def _check_points(text: pl.Series) -> None:
    """Stop where 2.300 stands beside 850: decimals would be 2.3, or else 850.000."""
    grouped = r"^-?(0|[1-9]\d{0,2}(\.\d{3})?)$"
    glance = text.head(200)
    if not glance.str.contains(".", literal=True).any() or not all(
        part.str.contains(grouped).all() for part in (glance, text)
    ):
        return
    padded = text.filter(text.str.contains(r"\.\d\d0$"))
    if len(padded) and text.str.contains(r"^-?\d{3}$").any():
        raise DataError(
            f"Column {text.name}: the point in {padded[0]} could mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )


def _has_decimal_commas(text: pl.Series) -> bool:
    with_point, with_comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    points, commas = (with_point & ~with_comma).sum(), (with_comma & ~with_point).sum()
    either = text.filter(with_point & with_comma & text.str.contains(",", literal=True))
    # Small numbers without a comma show that the commas of the large ones group thousands.
    if points or commas or either.is_empty() or text.str.contains(r"^-?[1-9]\d\d$").any():
        return commas > points
    raise DataError(
        f"Column {text.name}: the comma in {either[0]} could mark decimals or thousands. "
        "Save the file with decimal points and no thousands separators."
    )
