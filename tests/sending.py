"""Commands that the upload tests share."""

import sys

from generated import run_json

SEND = ("submit", "toy", "--run", "good", "--upload")
COMMAND = [sys.executable, "-c", "from kagglekit.cli import main; main()"]


def public_scores():
    return {row["name"]: row["public_score"] for row in run_json("leaderboard", "toy")}
