"""Calls to Kaggle about one competition, made through a child process that has a deadline."""

import json
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Literal, Self

from kagglekit.errors import KaggleError
from kagglekit.kaggle.failures import CallFailed, Failure
from kagglekit.kaggle.info import Info, saved_info

OnProgress = Callable[[float, str], None]


@dataclass(frozen=True)
class Standing:
    """A competition as it is for this user today."""

    info: Info
    joined: bool
    closed: bool


@dataclass(frozen=True)
class Quota:
    today: int
    left: int
    capped: bool
    """Whether the limit that binds is on all submissions, and not on a day's."""

    @property
    def is_spent(self) -> bool:
        # All zeros stand for a user who has no team yet.
        return self.left <= 0 and (self.today > 0 or self.capped)


@dataclass(frozen=True)
class Listed:
    """A submission as Kaggle shows it."""

    ref: int
    status: Literal["pending", "complete", "error"]
    description: str
    public_score: float | None
    private_score: float | None
    error: str


class Client:
    """The child starts with the first call, and ends with the `with` block."""

    def __init__(self, slug: str) -> None:
        self.slug = slug
        self._child: _Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None

    def standing(self) -> Standing:
        found = self._read("competition")
        joined, closed = found.pop("joined"), found.pop("closed")
        return Standing(Info(**found), joined, closed)

    def save_info(self, info: Info, folder: Path) -> None:
        """Keep `info` with today's leaderboard or, as nothing depends on it, with the last one."""
        try:
            scores = tuple(s for s in map(_number, self._read("board")) if s is not None)
        except CallFailed:
            scores = (saved_info(folder) or info).scores
        replace(info, scores=scores).save(folder)

    def quota(self) -> Quota:
        return Quota(**self._read("quota"))

    def download(self, archive: Path, on_progress: OnProgress) -> None:
        """Fetch the data, going on from whatever an earlier try left at `archive`."""
        self._read("download", str(archive), on_progress=on_progress)

    def put(self, file: Path, on_progress: OnProgress) -> str:
        """Hand a file to Kaggle's storage, which spends nothing. Returns the token for `create`."""
        return self._read("put", str(file), on_progress=on_progress)

    def create(self, token: str, description: str) -> int:
        """Spend one submission. Never repeated: it may have counted although it failed."""
        made = self._call("create", token, description)
        if not made["ref"]:
            raise CallFailed(Failure("garbled", made["message"] or "no submission id"), self.slug)
        return made["ref"]

    def submission(self, ref: int) -> Listed:
        return _listed(self._read("submission", ref))

    def submissions(self) -> list[Listed]:
        return [_listed(each) for each in self._read("submissions")]

    def _read(self, method: str, *arguments: Any, on_progress: OnProgress | None = None) -> Any:
        """A call that is safe to repeat."""
        for _ in range(2):
            try:
                return self._call(method, *arguments, on_progress=on_progress)
            except CallFailed as error:
                if error.failure.pause is None:
                    raise
                time.sleep(error.failure.pause)
        return self._call(method, *arguments, on_progress=on_progress)

    def _call(self, method: str, *arguments: Any, on_progress: OnProgress | None = None) -> Any:
        patience = _patience()
        child = self._child = self._child or _Child()
        child.send([method, [self.slug, *arguments]])
        try:
            while "progress" in (reply := child.receive(patience)):
                if on_progress:
                    on_progress(reply["progress"], f"{reply['progress']:.0%}")
        except BaseException:
            self.close()
            raise
        if "value" in reply:
            return reply["value"]
        failure = Failure(**reply["failure"])
        if failure.kind in ("timeout", "crashed"):
            self.close()
        raise CallFailed(failure, self.slug)


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            # Without -P, a neighbouring kaggle.py or kaggle/ could pass for the client.
            [sys.executable, "-P", str(Path(__file__).with_name("child.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            # These make the client print its Authorization header.
            env={k: v for k, v in os.environ.items() if k not in ("VERBOSE", "VERBOSE_OUTPUT")},
        )
        self._replies: SimpleQueue[dict[str, Any]] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # A site's start-up hook may print a line of its own.
                    self._replies.put(json.loads(line))
        self._replies.put({"failure": {"kind": "crashed"}})

    def send(self, request: list[Any]) -> None:
        with suppress(OSError):  # A dead child shows in `receive`.
            print(json.dumps(request), file=self._process.stdin, flush=True)

    def receive(self, patience: float) -> dict[str, Any]:
        try:
            return self._replies.get(timeout=patience)
        except Empty:
            return {"failure": {"kind": "timeout", "detail": f"{patience:g}"}}

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()


def _patience() -> float:
    """How long Kaggle may stay silent. A transfer that moves is never cut short."""
    text = os.environ.get("KAGGLEKIT_TIMEOUT") or "60"
    seconds = _number(text)
    if seconds is None or not 0 < seconds <= threading.TIMEOUT_MAX:
        raise KaggleError(f"KAGGLEKIT_TIMEOUT is {text!r}. Set it to a number of seconds above 0.")
    return seconds


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _listed(fields: dict[str, Any]) -> Listed:
    for name in ("public_score", "private_score"):
        fields[name] = _number(fields[name])
    return Listed(**fields)
