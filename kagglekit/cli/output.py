"""Results to stdout; failures to stderr, as a message and exit code 1."""

import errno
import json
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import Any, NoReturn

import typer
from rich.console import Console, RenderableType
from rich.table import Table

from kagglekit.errors import KagglekitError
from kagglekit.progress import plain

_PIPE_WIDTH = 200
_DISK_ADVICE = {
    errno.ENOENT: "Check the path.",
    errno.ENOSPC: "Finished Runs and folds are kept. Free some space (`kagglekit remove` deletes "
    "Runs), or use another --workspace.",
    errno.EROFS: "Name a place that can be written, with --workspace or --out.",
    errno.EACCES: "Check the permissions, or name another place with --workspace or --out.",
}


@dataclass(frozen=True)
class Output:
    """What a command prints: a summary for `--json`, or else lines."""

    summary: Any
    lines: Iterable[RenderableType]
    failure: str | None = None
    """Set where the command has a result and yet exits with 1."""


def print_output(output: Output, as_json: bool) -> None:
    if as_json:
        print(json.dumps(_finite(output.summary)))
    else:
        console = Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
        for line in output.lines:
            console.print(line, soft_wrap=not isinstance(line, Table))
    if output.failure is not None:
        _fail(output.failure, as_json=False)


@contextmanager
def reporting_failures(as_json: bool) -> Iterator[None]:
    """Also keeps stdout for the result alone, whatever a user's feature function prints."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except KagglekitError as error:
        _fail(str(error), as_json)
    except OSError as error:
        advice = _DISK_ADVICE.get(error.errno or 0, "Check the path and the free disk space.")
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        _fail(f"{cause}. {advice}", as_json)
    except MemoryError:
        _fail("There is not enough memory. Close other programs, or use fewer rows.", as_json)
    except KeyboardInterrupt:
        _fail("Stopped. The same command carries on from the last finished fold.", as_json, 130)


def ask(question: str, choices: list[str]) -> str:
    from rich.prompt import Prompt

    try:
        return Prompt.ask(plain(question), choices=choices, console=Console(stderr=True))
    except EOFError:
        raise KagglekitError("The question got no answer, so nothing was done.") from None


def _fail(message: str, as_json: bool, code: int = 1) -> NoReturn:
    if message:
        Console(stderr=True, highlight=False).print(plain(message, "red"), soft_wrap=True)
    if as_json:
        print(json.dumps({"error": message}))
    raise typer.Exit(code)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
