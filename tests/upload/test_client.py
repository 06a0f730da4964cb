import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from stand_in import KEY, REFRESH_TOKEN, SECRETS, TOKEN, USER, Refusal

from kagglekit import KaggleError
from kagglekit.kaggle.client import Client


def failure(slug="toy"):
    with Client(slug) as client, pytest.raises(KaggleError) as raised:
        client.status()
    return str(raised.value)


def save(name, text):
    file = Path.home() / ".kaggle" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, encoding="utf-8")


@pytest.fixture
def signed_out(kaggle, monkeypatch):
    monkeypatch.delenv("KAGGLE_USERNAME")
    monkeypatch.delenv("KAGGLE_KEY")


@pytest.mark.parametrize(
    ("name", "text"),
    [("kaggle.json", json.dumps({"username": USER, "key": KEY})), ("access_token", TOKEN)],
)
def test_saved_credentials_sign_in_and_stay_unprinted(signed_out, monkeypatch, capfd, name, text):
    save(name, text)
    monkeypatch.setenv("VERBOSE", "1")
    with Client("toy") as client:
        assert client.status().info.title == "A Toy"
    assert capfd.readouterr() == ("", "")
    assert "kaggle" not in sys.modules


def test_without_credentials_nothing_is_asked(kaggle, signed_out):
    assert "No Kaggle credentials" in failure()
    assert kaggle.calls == []


def test_a_damaged_key_file_is_named(signed_out):
    save("kaggle.json", "{'username': 'ada'")
    assert "kaggle.json can't be read" in failure()


def test_a_wrong_key_is_not_echoed(kaggle, monkeypatch):
    monkeypatch.setenv("KAGGLE_USERNAME", "eve")
    message = failure()
    assert "refused your credentials" in message
    assert "Basic ***" in message


def test_a_stale_token_beside_a_good_key_is_named(kaggle):
    save("access_token", "KGAT_expired")
    message = failure()
    assert "~/.kaggle/access_token, which is used before any key" in message
    assert "KGAT_expired" not in message


def test_an_expired_login_is_named(signed_out):
    save("credentials.json", json.dumps({"refresh_token": "old", "username": USER}))
    assert "the login made by `kaggle auth login`" in failure()


@pytest.mark.parametrize(("minutes_left", "renewals"), [(-600, 1), (-10, 1), (1, 1), (600, 0)])
def test_a_good_login_works_around_its_expiry(kaggle, signed_out, minutes_left, renewals):
    expiry = datetime.now(UTC) + timedelta(minutes=minutes_left)
    login = {
        "refresh_token": REFRESH_TOKEN,
        "access_token": "KGAT_dead" if renewals else TOKEN,
        "access_token_expiration": expiry.isoformat(),
        "username": USER,
    }
    save("credentials.json", json.dumps(login))
    with Client("toy") as client:
        assert client.status().joined
    assert kaggle.calls.count("GenerateAccessToken") == renewals


def test_the_public_leaderboard_is_one_call_or_is_paged_through_rate_limits(kaggle):
    kaggle.board = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]
    busy = Refusal(429, headers={"Retry-After": "0"})
    kaggle.fail("GetLeaderboard", *[busy, busy, None] * 3)
    with Client("toy") as client:
        assert client.leaderboard() == tuple(kaggle.board)
        assert kaggle.calls == ["DownloadLeaderboard"]
        kaggle.over = True
        assert client.leaderboard() == tuple(kaggle.board)


def test_a_mistyped_slug_names_both_causes(kaggle):
    message = failure("toyy")
    assert "mistyped" in message
    assert "https://www.kaggle.com/competitions/toyy/rules" in message


def test_each_fault_names_its_cause(kaggle):
    at_once = {"Retry-After": "0"}
    cases = {
        "rate limit.*3600 s": [Refusal(429, headers={"Retry-After": "3600"})],
        "fault of its own": [Refusal(503, headers=at_once)] * 3,
        "sign-in page": ["html"],
        "connection broke": ["drop"],
        r"HTTP 400: not \*\*\*": [Refusal(400, f"not {KEY}")],
    }
    with Client("toy") as client:
        for cause, faults in cases.items():
            kaggle.fail("GetCompetition", *faults)
            with pytest.raises(KaggleError, match=cause) as raised:
                client.status()
            assert not any(secret in str(raised.value) for secret in SECRETS)
        kaggle.fail("GetCompetition", Refusal(429, headers=at_once), Refusal(502, headers=at_once))
        assert client.status().joined


def test_transfers_report_progress(kaggle, tmp_path):
    shares = []
    with Client("toy") as client:
        client.download(tmp_path / "toy.zip", lambda share, note: shares.append(share))
        assert shares[-1] == 1
        shares.clear()
        client.put(tmp_path / "toy.zip", lambda share, note: shares.append(share))
        assert shares[-1] == 1


def test_no_network_is_not_taken_for_bad_credentials(monkeypatch):
    monkeypatch.setenv("KAGGLE_API_TOKEN", TOKEN)
    assert "can't be reached" in failure()


def test_silence_times_out_and_the_client_recovers(kaggle, monkeypatch):
    with Client("toy") as client:
        client.status()
        kaggle.fail("GetCompetition", "hang")
        monkeypatch.setenv("KAGGLEKIT_TIMEOUT", "0.5")
        with pytest.raises(KaggleError, match="timed out"):
            client.status()
        monkeypatch.delenv("KAGGLEKIT_TIMEOUT")
        assert client.status().joined


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan", "1e99"])
def test_a_bad_timeout_is_named(monkeypatch, value):
    monkeypatch.setenv("KAGGLEKIT_TIMEOUT", value)
    assert "KAGGLEKIT_TIMEOUT" in failure()


def test_the_suite_is_cut_off_from_other_hosts_and_credentials():
    # Only the audit event is raised: no socket exists.
    event = "import sys; sys.audit('socket.getaddrinfo', 'host.invalid', 443, 0, 0, 0)"
    with pytest.raises(PermissionError):
        exec(event)
    child = subprocess.run([sys.executable, "-c", event], capture_output=True, encoding="utf-8")
    assert "Tests may not reach" in child.stderr
    assert [name for name in os.environ if name.startswith("KAGGLE_")] == ["KAGGLE_API_ENVIRONMENT"]
    assert not (Path.home() / ".kaggle" / "kaggle.json").exists()
