"""Model parameters as people type them, or paste them from a forum."""

import ast
import json
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from kagglekit.errors import DataError

_UNPARSED = (ValueError, SyntaxError, TypeError)


def read_params(pairs: list[str], files: list[Path]) -> dict[str, Any]:
    """The parameters of all the files, overridden by each KEY=VALUE."""
    from_files = [item for file in files for item in _from_file(file).items()]
    return _merged(from_files, "--params") | _merged(map(_pair, pairs), "--param")


def _merged(items: Iterable[tuple[str, Any]], option: str) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for key, value in items:
        if key in params and params[key] != value:
            raise DataError(f"{option} sets {key} to both {params[key]!r} and {value!r}. Keep one.")
        params[key] = value
    return params


def _pair(pair: str) -> tuple[str, Any]:
    key, equals, value = pair.partition("=")
    if not equals or not key.strip():
        raise DataError(f"--param {pair} is not KEY=VALUE, as in --param learning_rate=0.05.")
    return key.strip(), _value(value.strip())


def _value(text: str) -> Any:
    # Lower-case `none` stays a word, since it is a choice of several parameters.
    for parse in (ast.literal_eval, json.loads):
        with suppress(*_UNPARSED):
            return parse(text)
    return text


def _from_file(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    for parse in (json.loads, _python, tomllib.loads):
        with suppress(*_UNPARSED):
            if isinstance(params := parse(text), dict):
                return {str(key): value for key, value in params.items()}
    raise DataError(
        f"{file} does not hold parameters. Write JSON, TOML or a Python dict of plain values, "
        'such as {"num_leaves": 63}.'
    )


def _python(text: str) -> Any:
    """`{...}` or a call with keywords such as `dict(a=1)`, perhaps assigned to a name."""
    [statement] = ast.parse(text.strip()).body
    node = getattr(statement, "value", None)
    if isinstance(node, ast.Call) and not node.args:
        return {each.arg: ast.literal_eval(each.value) for each in node.keywords}
    return ast.literal_eval(node) if isinstance(node, ast.Dict) else None
