"""Getting a competition's data onto this machine, once."""

import json
import os
import shutil
import zipfile
from pathlib import Path

from filelock import FileLock

from kagglekit.errors import DataError, KaggleError
from kagglekit.io.archives import unpack
from kagglekit.kaggle.client import Client
from kagglekit.kaggle.failures import CallFailed, rules_not_accepted
from kagglekit.progress import Reporter
from kagglekit.storage.atomic import write_json

NOTEBOOK_INPUT = Path("/kaggle/input")
_MARKER = "downloaded.json"


def in_notebook() -> bool:
    return "KAGGLE_KERNEL_RUN_TYPE" in os.environ


def notebook_data(slug: str) -> Path | None:
    """The read-only folder in which a Kaggle notebook has the competition's files."""
    places = (NOTEBOOK_INPUT / "competitions" / slug, NOTEBOOK_INPUT / slug)
    return next((place for place in places if place.is_dir()), None)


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
                    standing = client.standing()
                    try:
                        client.download(archive, on_progress)
                    except CallFailed as error:
                        if error.failure.status == 403 and not standing.joined:
                            raise KaggleError(rules_not_accepted(slug)) from None
                        raise
                    client.save_info(standing.info, folder)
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
