"""The only code that imports the official client. It runs as a program of its own.

On import that client authenticates, prints and may close stdin, and its calls have no time-outs.
Here it can do no harm, and can be killed. Requests and replies are lines of JSON.
"""

import base64
import csv
import io
import json
import os
import re
import sys
import threading
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import requests
from kagglesdk.competitions.types import competition_api_service as messages
from kagglesdk.kaggle_creds import KaggleCredentials
from kagglesdk.kaggle_env import get_access_token_from_env
from tqdm import tqdm

Reply = dict[str, Any]


class Fault(Exception):
    """A failure of a kind that `failures.py` can explain."""

    def __init__(self, kind: str, detail: str, status: int = 0) -> None:
        self.failure = {"kind": kind, "detail": detail, "status": status}


def say(**reply: Any) -> None:
    print(json.dumps(reply), file=sys.__stdout__, flush=True)


class Chatter(io.TextIOBase):
    """Swallows what the client prints, but passes on its progress bars as signs of life."""

    def write(self, text: str) -> int:
        if "B/s" in text or "s/B" in text:
            percent = re.search(r"(\d+)%", text)
            say(progress=int(percent[1]) / 100 if percent else 0.0)
        return len(text)


def expires_soon(login: Any) -> bool:
    expiry = login._access_token_expiration
    return not expiry or expiry < datetime.now(UTC) + timedelta(minutes=30)


def sign_in() -> Any:
    # The SDK's own test renews a login's token 30 minutes after its expiry, and not before it.
    KaggleCredentials.access_token_has_expired = expires_soon
    token, source = get_access_token_from_env()
    had_login = Path("~/.kaggle/credentials.json").expanduser().exists()
    from kaggle import api

    try:
        # The import hides why it failed; a second try shows it.
        if not api.config_values.get("auth_method"):
            api.authenticate()
    except SystemExit:
        if not token:
            if had_login:
                raise Fault("stale", "the login made by `kaggle auth login`") from None
            raise Fault("unreadable" if Path(api.config).exists() else "none", api.config) from None
    # The client falls back on a key, yet goes on sending the token that was refused.
    if token and not api.config_values.get("token"):
        place = "~/.kaggle/access_token" if source == "access_token" else source
        raise Fault("stale", f"the access token in {place}, which is used before any key")
    return api


class Calls:
    """The requests that `client.py` can send, a method each."""

    def __init__(self) -> None:
        self.api = sign_in()
        self.sdk = self.api.build_kaggle_client()

    def _ask(self, method: str, **fields: Any) -> Any:
        request = getattr(messages, f"Api{method.title().replace('_', '')}Request")()
        for name, value in fields.items():
            setattr(request, name, value)
        return getattr(self.sdk.competitions.competition_api_client, method)(request)

    def competition(self, slug: str) -> Reply:
        found = self._ask("get_competition", competition_name=slug)
        return {
            "title": found.title or slug,
            "metric": found.evaluation_metric,
            "daily_limit": int(found.max_daily_submissions),
            "code_only": found.is_kernels_submissions_only,
            "closed": found.submissions_disabled,
            "joined": found.user_has_entered,
        }

    def quota(self, slug: str) -> Reply:
        limits = self._ask("get_submission_limits", competition_name=slug)
        return {
            "today": int(limits.num_today),
            "left": int(limits.num_allowed_now),
            "capped": limits.limited_by_total,
        }

    def leaderboard(self, slug: str) -> list[str] | None:
        """Every team's public score, best first; None if Kaggle sends the private board."""
        response = self._ask("download_leaderboard", competition_name=slug)
        with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
            public = [name for name in archive.namelist() if "privateleaderboard" not in name]
            if not public:
                return None
            text = archive.read(public[0]).decode("utf-8-sig", errors="replace")
        # Rank 0 marks the host's benchmarks, which are no teams.
        return [row["Score"] for row in csv.DictReader(io.StringIO(text)) if row.get("Rank") != "0"]

    def leaderboard_page(self, slug: str, token: str | None) -> Reply:
        page = self._ask(
            "get_leaderboard",
            competition_name=slug,
            override_public=True,
            page_size=200,
            page_token=token,
        )
        return {"rows": [row.score for row in page.submissions or []], "next": page.next_page_token}

    def download(self, slug: str, path: str) -> None:
        response = self._ask("download_data_files", competition_name=slug)
        self.api.download_file(
            response, path, self.sdk.http_client(), quiet=False, resume=True, chunk_size=1 << 16
        )

    def put(self, slug: str, path: str) -> str:
        file = Path(path)
        size = file.stat().st_size
        slot = self._ask(
            "start_submission_upload",
            competition_name=slug,
            file_name=file.name,
            content_length=size,
            last_modified_epoch_seconds=int(file.stat().st_mtime),
        )
        # The client's own transfer hides the status, which says whether another try can help.
        with file.open("rb") as raw, tqdm.wrapattr(raw, "read", total=size) as content:
            try:
                status = requests.put(slot.create_url, data=content).status_code
            except requests.ConnectionError:
                raise Fault("transfer", file.name) from None
        if status not in (200, 201):
            raise Fault("transfer", f"{file.name} (HTTP {status})", status)
        return slot.token

    def create(self, slug: str, token: str, description: str) -> Reply:
        made = self._ask(
            "create_submission",
            competition_name=slug,
            blob_file_tokens=token,
            submission_description=description,
        )
        return {"ref": int(made.ref), "message": redact(made.message)}

    def submission(self, slug: str, ref: int) -> Reply:
        return describe(self._ask("get_submission", ref=ref))

    def submissions_page(self, slug: str, token: str | None) -> Reply:
        page = self._ask("list_submissions", competition_name=slug, page_size=100, page_token=token)
        return {"rows": list(map(describe, page.submissions or [])), "next": page.next_page_token}


def describe(submission: Any) -> Reply:
    return {
        "ref": int(submission.ref),
        "status": submission.status.name.lower(),
        "description": submission.description,
        "public_score": submission.public_score,
        "private_score": submission.private_score,
        "error": redact(submission.error_description),
    }


def redact(text: str) -> str:
    """A server's words, without any credential that it may have echoed."""
    saved = getattr(getattr(sys.modules.get("kaggle"), "api", None), "config_values", {})
    basic = base64.b64encode(f"{saved.get('username')}:{saved.get('key')}".encode()).decode()
    for secret in (basic, saved.get("key"), saved.get("token"), get_access_token_from_env()[0]):
        if secret:
            text = text.replace(str(secret), "***")
    return text


def diagnose(error: BaseException) -> Reply:
    """No exception's own text is passed on, as it can hold a header or a signed address."""
    if isinstance(error, Fault):
        return error.failure
    if isinstance(error, requests.HTTPError) and error.response is not None:
        response = error.response
        try:
            body = response.json()
            body = body.get("error", body)
            status, reason = int(body.get("code", response.status_code)), str(body["message"])
        except (ValueError, KeyError, AttributeError, TypeError):
            status = response.status_code
            reason = "" if "<" in response.text else response.text
        return {
            "kind": "http",
            "status": status,
            "detail": redact(reason).strip()[:500],
            "wait": response.headers.get("Retry-After", ""),
        }
    if isinstance(error, requests.exceptions.SSLError):
        return {"kind": "certificate"}
    if isinstance(error, requests.RequestException) and not isinstance(error, ValueError):
        return {"kind": "network"}
    if isinstance(error, OSError) and error.errno:
        return {"kind": "disk", "detail": os.strerror(error.errno)}
    return {"kind": "garbled", "detail": type(error).__name__}


def main() -> None:
    requests_in = sys.stdin
    sys.stdin = io.StringIO()
    sys.stdout = sys.stderr = Chatter()
    calls: Calls | None = None

    def answer(method: str, arguments: list[Any]) -> None:
        nonlocal calls
        try:
            calls = calls or Calls()
            say(value=getattr(calls, method)(*arguments))
        except Exception as error:
            say(failure=diagnose(error))

    # This thread only listens, so that a call stops as soon as the command behind it is killed.
    for line in requests_in:
        threading.Thread(target=answer, args=json.loads(line)).start()
    os._exit(0)


if __name__ == "__main__":
    main()
