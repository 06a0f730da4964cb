"""The columns that a fold hides from its models. Workers import this, so it stays light."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

_FILE = "left-out.json"


def write_left_out(folder: Path, names: Sequence[str]) -> None:
    (folder / _FILE).write_text(json.dumps(names), encoding="utf-8")


def left_out_by(folders: Iterable[Path]) -> set[str]:
    files = (folder / _FILE for folder in folders)
    return {name for file in files if file.exists() for name in json.loads(file.read_bytes())}
