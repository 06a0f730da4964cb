"""Getting a competition's data onto this machine, once."""

import json
import os
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from kagglekit.errors import DataError, KaggleError
from kagglekit.io.archives import unpack
from kagglekit.kaggle.client import Client
from kagglekit.kaggle.failures import CallFailed
from kagglekit.kaggle.info import saved_info
from kagglekit.progress import Reporter
from kagglekit.storage.atomic import write_json

NOTEBOOK_INPUT = Path("/kaggle/input")
_MARKER = "downloaded.json"
# With a notebook's internet off, a call may hang and not fail.
_NOTEBOOK_TIMEOUT = 15


def in_notebook() -> bool:
    return "KAGGLE_KERNEL_RUN_TYPE" in os.environ


def competition_files(slug: str, folder: Path, reporter: Reporter, need_metric: bool) -> Path:
    """The folder of the data: a Kaggle notebook's mount, or else a download inside `folder`."""
    if not (mount := notebook_data(slug)):
        return download(slug, folder, reporter)
    if need_metric and not saved_info(folder):
        # Where the internet is off, the metric is asked of the user.
        with suppress(CallFailed), Client(slug, _NOTEBOOK_TIMEOUT) as client:
            client.save_info(client.status().info, folder, reporter)
    return mount


def notebook_data(slug: str) -> Path | None:
    """The read-only folder in which a Kaggle notebook has the competition's files."""
    # A mount keeps the capitals of the slug as its host wrote it.
    mounts = [*NOTEBOOK_INPUT.glob("competitions/*"), *NOTEBOOK_INPUT.glob("*")]
    return next((at for at in mounts if at.name.lower() == slug.lower() and at.is_dir()), None)


def download(slug: str, folder: Path, reporter: Reporter, force: bool = False) -> Path:
    """The folder, inside `folder`, of the unpacked files. Kaggle is asked only if some are missing.

    A file that is already there is replaced only with `force`.
    """
    files = folder / "files"
    if force or not _is_whole(files):
        folder.mkdir(parents=True, exist_ok=True)
        with reporter.stage(f"Downloading {slug}") as on_progress, FileLock(folder / ".lock"):
            if force or not _is_whole(files):
                archive = folder / f"{slug}.zip"
                with Client(slug) as client:
                    info = client.status().info
                    client.download(archive, on_progress)
                    client.save_info(info, folder, reporter)
                _install(archive, files, force)
    return files


def _is_whole(files: Path) -> bool:
    try:
        names = json.loads(files.with_name(_MARKER).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False
    return all((files / name).is_file() for name in names)


def _install(archive: Path, files: Path, force: bool) -> None:
    staging = files.with_name(".unpacking")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        if not zipfile.is_zipfile(archive):
            raise KaggleError(
                "What arrived in place of the data is not a zip archive. A Wi-Fi sign-in page or "
                "a proxy may have answered for Kaggle: check the connection, then try again."
            )
        try:
            unpack(archive, staging)
        except DataError as error:
            raise KaggleError(f"The download is unusable and was removed. {error}") from None
        names = [path.relative_to(staging) for path in staging.rglob("*") if path.is_file()]
        if not names:
            raise KaggleError("Kaggle's archive is empty. If you have the files, use --data.")
        if force:
            # Cut short, a forced download must not pass a mix of old and new files for whole.
            for name in names:
                (files / name).unlink(missing_ok=True)
        for name in names:
            if not (files / name).exists():
                (files / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / name).replace(files / name)
        write_json(files.with_name(_MARKER), sorted(name.as_posix() for name in names))
    finally:
        archive.unlink(missing_ok=True)
        shutil.rmtree(staging, ignore_errors=True)
