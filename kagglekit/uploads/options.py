"""What the user said about the upload."""

from dataclasses import dataclass

from kagglekit.errors import DataError


@dataclass(frozen=True)
class UploadOptions:
    """The options of `submit` that concern Kaggle."""

    upload: bool | None
    """None asks, where someone can answer."""
    message: str | None
    force: bool
    wait: float
    """Seconds to wait for the score."""

    def __post_init__(self) -> None:
        if not self.wait >= 0:
            raise DataError(f"The wait is {self.wait}. Give a number of seconds, 0 or more.")
