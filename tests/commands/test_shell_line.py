"""Printed commands, for each shell."""

import os
import subprocess
from pathlib import PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kagglekit.shell import shell_line


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@given(st.lists(st.text("a é'\"\\$`!*;&|<>()#~%\n"), min_size=1))
def test_sh_hands_over_each_word(words):
    line = shell_line(["printf", r"%s\0", *words])
    printed = subprocess.run(["sh", "-c", line], capture_output=True, check=True).stdout
    assert printed.decode().split("\0")[:-1] == words


def started_from(monkeypatch, shell):
    parents = [SimpleNamespace(name=lambda name=name: name) for name in ("kagglekit.exe", shell)]
    monkeypatch.setattr("kagglekit.shell.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(psutil.Process, "parents", lambda self: parents)


@pytest.mark.parametrize("shell", ["cmd.exe", "powershell.exe", "pwsh.exe", "explorer.exe"])
def test_ordinary_words_suit_every_windows_shell(monkeypatch, shell):
    started_from(monkeypatch, shell)
    words = ["--out", PureWindowsPath("C:/a/b.csv"), r"C:\Jo Ann\x", "it's a&b", "a,b", "@x", 5]
    assert shell_line(words) == r"""--out C:\a\b.csv "C:\Jo Ann\x" "it's a&b" "a,b" "@x" 5"""
    assert shell_line(["one\r\ntwo"]) == '"one two"'


@pytest.mark.parametrize(
    ("shell", "word", "quoted"),
    [
        ("cmd.exe", "%PATH%", '^"^%PATH^%^"'),
        ("cmd.exe", 'a" & b', r'^"a\^" ^& b^"'),
        ("cmd.exe", "C:\\a b\\", r'^"C:\a b\\^"'),
        ("cmd.exe", "", '^"^"'),
        ("pwsh.exe", "it's $HOME", "'it''s $HOME'"),
        ("pwsh.exe", 'a "b"', "'a \"b\"'"),
        ("pwsh.exe", "\u201c\u2019", "'\u201c\u2019\u2019'"),
        ("powershell.exe", 'a "b"', r"""'a \"b\"'"""),
        ("bash.exe", "C:\\a", "'C:\\a'"),
    ],
)
def test_other_words_are_quoted_for_the_shell_in_use(monkeypatch, shell, word, quoted):
    started_from(monkeypatch, shell)
    assert shell_line([word]) == quoted
