"""Each way that a call to Kaggle fails, with its cause and its fix."""

from dataclasses import dataclass

from kagglekit.errors import KaggleError
from kagglekit.kaggle.slug import page

_SIGN_IN = (
    "Run `kaggle auth login`, or make a token at https://www.kaggle.com/settings and put it in "
    "~/.kaggle/access_token or KAGGLE_API_TOKEN."
)
_MESSAGES = {
    "none": f"No Kaggle credentials were found. {_SIGN_IN}",
    "unreadable": "The Kaggle credentials in {detail} can't be read: it must be plain JSON with "
    f'"username" and "key". {_SIGN_IN}',
    "stale": "Kaggle refused your credentials: {detail}. They are wrong, expired or revoked; "
    f"remove or replace them. {_SIGN_IN}",
    "network": "Kaggle can't be reached, or the connection broke. Check the network and any "
    "proxy, then try again.",
    "certificate": "Kaggle's certificate can't be verified. Behind a company proxy, set "
    "REQUESTS_CA_BUNDLE to its certificate file.",
    "timeout": "Kaggle timed out: no answer for {detail} s. Try again, or allow more seconds "
    "with KAGGLEKIT_TIMEOUT.",
    "transfer": "Kaggle's storage refused {detail}, or the transfer broke. Try again.",
    "disk": "The Kaggle client can't use a file on this machine: {detail}. Check the free space "
    "and the permissions of the workspace and of ~/.kaggle.",
    "garbled": "Kaggle's answer can't be understood ({detail}). A Wi-Fi sign-in page or a proxy "
    "may have answered in its place; if not, run `pip install --upgrade kaggle`.",
    "crashed": "The Kaggle client stopped without an answer. Check that `kaggle --version` runs; "
    "`pip install --upgrade kaggle` repairs it.",
}


def code_only(slug: str) -> str:
    return (
        f"{slug} is a code competition, which takes no uploaded file. Write a Run as a notebook "
        f"with `kagglekit export`, and submit that notebook at {page(slug, 'code')}."
    )


@dataclass(frozen=True)
class Failure:
    """Why a call failed, as the child process reports it."""

    kind: str
    detail: str = ""
    status: int = 0
    wait: str = ""
    """The Retry-After header."""

    @property
    def is_refusal(self) -> bool:
        """Whether Kaggle surely did nothing. After any other failure it may have acted."""
        # 408 and 499 come from a gateway that gave up waiting.
        return 400 <= self.status < 500 and self.status not in (408, 499)

    @property
    def lacks_team(self) -> bool:
        """Kaggle makes a user's team with their first submission, and says so until then."""
        return self.status == 400 and "not have a team" in self.detail.lower()

    @property
    def pause(self) -> int | None:
        """Seconds after which asking again is worth it, if that is soon."""
        seconds = int(self.wait) if self.wait.isdecimal() else 2
        broke = self.kind == "transfer" and not self.is_refusal
        passing = broke or self.status == 429 or self.status >= 500
        return seconds if passing and seconds <= 15 else None

    def explain(self, slug: str) -> str:
        if self.kind == "rules" or self.lacks_team:
            return (
                f"You have not accepted the rules of {slug}. Accept them at "
                f"{page(slug, 'rules')}, then try again."
            )
        if self.kind != "http":
            return _MESSAGES[self.kind].format(detail=self.detail)
        said = f"HTTP {self.status}" + (f": {self.detail}" if self.detail else "")
        if self.status == 401:
            return Failure("stale", f"the key or token in use ({said})").explain(slug)
        if self.status in (403, 404):
            return (
                f"Kaggle refused access to {slug} ({said}). Either you have not accepted its "
                f"rules at {page(slug, 'rules')}, or the slug is mistyped: it is the part of the "
                "competition's address after /competitions/."
            )
        if self.status == 429:
            when = f"{self.wait} s" if self.wait.isdecimal() else "a few minutes"
            return f"Kaggle's rate limit was reached ({said}). Try again in {when}."
        if self.is_refusal:
            return (
                f"Kaggle refused the request ({said}). See what the competition accepts at "
                f"{page(slug, 'rules')}."
            )
        return f"Kaggle has a fault of its own ({said}). Try again in a few minutes."


class CallFailed(KaggleError):
    """A call to Kaggle that brought no answer to work with."""

    def __init__(self, failure: Failure, slug: str) -> None:
        super().__init__(failure.explain(slug))
        self.failure = failure
