"""Tells a full disk from a model's own failure, however a library reports it."""

import errno
import os
import re
import tempfile
from pathlib import Path

_FULL = (errno.ENOSPC, errno.EDQUOT)
_UNWRITABLE = (errno.EROFS, errno.EFBIG)
# C libraries such as HDF5 quote the system's message. NumPy and LightGBM have their own.
_FULL_WORDS = re.compile(
    "No space left on device|Dis[kc] quota exceeded|not enough space on the disk"
    r"|\d+ requested and \d+ written|Not enough free space to write|wrote \d+ of \d+ bytes"
)
_PROBE_BYTES = 1 << 18


def disk_fault_behind(error: BaseException | None) -> OSError | None:
    """The disk's refusal, if this error or one that led to it reports one."""
    seen = []
    while error is not None and error not in seen:
        code, file = getattr(error, "errno", None), getattr(error, "filename", None)
        if code in _UNWRITABLE:
            return OSError(code, os.strerror(code), file)
        if code in _FULL or _FULL_WORDS.search(str(error)):
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), file)
        seen.append(error)
        error = error.__cause__ or error.__context__
    return None


def disk_fault_at(path: Path) -> OSError | None:
    """Try a write near `path`, for libraries that don't say why theirs failed."""
    folder = next(each for each in (path, *path.absolute().parents) if each.is_dir())
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(_PROBE_BYTES))
    except OSError as error:
        error.filename = str(folder)
        return disk_fault_behind(error)
    return None
