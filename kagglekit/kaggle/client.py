"""Calls to Kaggle about one competition, made through a child process that has a deadline."""

import json
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Literal, Self

from kagglekit.errors import KaggleError
from kagglekit.kaggle.failures import CallFailed, Failure
from kagglekit.kaggle.info import CompetitionInfo, saved_info
from kagglekit.progress import Reporter

OnProgress = Callable[[float, str], None]


@dataclass(frozen=True)
class CompetitionStatus:
    """A competition as it is for this user today."""

    info: CompetitionInfo
    joined: bool
    """Whether the user has a team. One who has accepted the rules may have none yet."""
    closed: bool


@dataclass(frozen=True)
class Quota:
    """How many submissions the team has sent today, and may still send."""

    today: int
    left: int
    capped: bool
    """Whether the limit that binds is on all submissions, and not on a day's."""

    @property
    def is_spent(self) -> bool:
        # All zeros stand for a user who has no team yet.
        return self.left <= 0 and (self.today > 0 or self.capped)


@dataclass(frozen=True)
class KaggleSubmission:
    """A submission as Kaggle shows it."""

    ref: int
    status: Literal["pending", "complete", "error"]
    description: str
    public_score: float | None
    private_score: float | None
    error: str


class Client:
    """Kaggle's API for one competition. Its child process lasts from the first call to `close`."""

    def __init__(self, slug: str, timeout: float = 60) -> None:
        self.slug = slug
        self._timeout = timeout
        self._not_joined = False
        self._child: _Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None

    def status(self) -> CompetitionStatus:
        found = self._read("competition")
        joined, closed = found.pop("joined"), found.pop("closed")
        self._not_joined = not joined
        return CompetitionStatus(CompetitionInfo(**found), joined, closed)

    def leaderboard(self) -> tuple[float, ...]:
        """The public scores, best first."""
        scores = self._read("leaderboard")
        if scores is None:  # Once a competition is over, only the pages give its public board.
            scores = self._pages("leaderboard_page")
        return tuple(score for score in map(_number, scores) if score is not None)

    def save_info(self, info: CompetitionInfo, folder: Path, reporter: Reporter) -> None:
        """Keep `info` with today's leaderboard or, as only ranks depend on it, the last one."""
        try:
            scores = self.leaderboard()
        except CallFailed as error:
            scores = (saved_info(folder) or info).scores
            outcome = "ranks come from the last one" if scores else "no rank is shown"
            reporter.warn(
                f"Kaggle's leaderboard was not fetched, so {outcome} until "
                f"`leaderboard --refresh`. {error}"
            )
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

    def submission(self, ref: int) -> KaggleSubmission:
        return _submission(self._read("submission", ref))

    def submissions(self) -> list[KaggleSubmission]:
        try:
            return [_submission(each) for each in self._pages("submissions_page")]
        except CallFailed as error:
            if error.failure.lacks_team:
                return []
            raise

    def _pages(self, method: str) -> Iterator[Any]:
        """The rows of every page. A rate limit repeats only the page that met it."""
        token: str | None = None
        seen: set[str | None] = set()
        while token not in seen:
            seen.add(token)
            page = self._read(method, token)
            yield from page["rows"]
            token = page["next"] or None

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
        timeout = _timeout(self._timeout)
        child = self._child = self._child or _Child()
        child.send([method, [self.slug, *arguments]])
        try:
            while "progress" in (reply := child.receive(timeout)):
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
        # A 403 can also mean a mistyped slug, but not once Kaggle has described the competition.
        if (failure.kind, failure.status) == ("http", 403) and self._not_joined:
            failure = replace(failure, kind="rules")
        raise CallFailed(failure, self.slug)


class _Child:
    """The process that runs `child.py`."""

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

    def receive(self, timeout: float) -> dict[str, Any]:
        try:
            return self._replies.get(timeout=timeout)
        except Empty:
            return {"failure": {"kind": "timeout", "detail": f"{timeout:g}"}}

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()


def _timeout(default: float) -> float:
    """How long Kaggle may stay silent. A transfer that moves is never cut short."""
    text = os.environ.get("KAGGLEKIT_TIMEOUT") or str(default)
    seconds = _number(text)
    if seconds is None or not 0 < seconds <= threading.TIMEOUT_MAX:
        raise KaggleError(f"KAGGLEKIT_TIMEOUT is {text!r}. Set it to a number of seconds above 0.")
    return seconds


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _submission(fields: dict[str, Any]) -> KaggleSubmission:
    for name in ("public_score", "private_score"):
        fields[name] = _number(fields[name])
    return KaggleSubmission(**fields)
