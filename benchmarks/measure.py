"""Run one command cold, and measure its wall time and the peak memory of all its processes."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    """The peak of the summed resident sets, which counts shared pages once for each process."""
    stdout: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s | {self.gigabytes:.1f} GB"


def measure(*command: object) -> Measured:
    peak, done = 0, threading.Event()

    def watch(process: psutil.Process) -> None:
        nonlocal peak
        while not done.wait(0.2):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))

    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=log)
        threading.Thread(target=watch, args=[process], daemon=True).start()
        stdout = process.communicate()[0].decode()
        seconds = time.perf_counter() - started
        done.set()
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{stdout}{log.read().decode()[-3000:]}")
    return Measured(seconds, peak / 1e9, stdout)


def kagglekit(*words: object) -> Measured:
    return measure(sys.executable, "-m", "kagglekit", *words)


def score(name: str, file: Path, answers: Path, workspace: Path) -> float:
    words = ["score", name, file, "--answers", answers, "--workspace", workspace, "--json"]
    return json.loads(kagglekit(*words).stdout)["score"]
