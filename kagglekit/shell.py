"""Commands to paste into the user's shell."""

import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress

# What cmd.exe and PowerShell both take as it stands, and both take in double quotes.
_BARE = re.compile(r"-+[\w-]+|[\w./\\][\w./\\:=+-]*")
_QUOTABLE = re.compile(r'[^"%!$`\u201c-\u201e]+(?<!\\)')


def shell_line(words: Iterable[object]) -> str:
    """A command to paste into the user's shell, which then hands over each word as it is."""
    shell = _windows_shell() if sys.platform == "win32" else "bash"
    if shell == "bash":
        return shlex.join(map(str, words))
    # cmd.exe has no way to quote a line break, and would run what follows it.
    return " ".join(_windows_word(re.sub(r"[\r\n]+", " ", str(word)), shell) for word in words)


def _windows_shell() -> str:
    import psutil

    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            name = parent.name().lower().removesuffix(".exe")
            if name in ("cmd", "powershell", "pwsh", "bash"):
                return name
    return "cmd"


def _windows_word(word: str, shell: str) -> str:
    if _BARE.fullmatch(word):
        return word
    if _QUOTABLE.fullmatch(word):
        return f'"{word}"'
    if shell != "pwsh":
        # The program splits its own command line, and only PowerShell 7 escapes words for that.
        word = re.sub(r'(\\*)"', r'\1\1\\"', word)
        if shell == "cmd" or re.search(r"\s", word):
            word = re.sub(r"(\\+)$", r"\1\1", word)
    if shell == "cmd":
        return re.sub(r'[()%!^"<>&|]', r"^\g<0>", f'"{word}"')
    return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
