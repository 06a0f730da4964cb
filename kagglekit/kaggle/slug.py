"""A competition's name in Kaggle's addresses."""

import re

from kagglekit.errors import DataError

_SLUG = re.compile(
    r"(?:(?:https?://)?(?:www\.)?kaggle\.com/(?:c|competitions)/(?P<in_url>{0})(?:[/?#].*)?"
    r"|(?P<bare>{0})/?)".format(r"[a-z0-9][a-z0-9_-]{0,99}"),
    re.ASCII,
)


def to_slug(text: str) -> str:
    """The slug that `text` is or links to. It is safe as a folder's name."""
    if found := _SLUG.fullmatch(text.strip().lower()):
        return found["in_url"] or found["bare"]
    raise DataError(
        f"{text!r} is not a competition. Give its slug, such as titanic, or its address, "
        "such as https://www.kaggle.com/competitions/titanic."
    )


def page(slug: str, tab: str) -> str:
    return f"https://www.kaggle.com/competitions/{slug}/{tab}"
