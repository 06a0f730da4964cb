"""The command line. It only parses, calls the API, and prints."""

import io
import signal
import sys


def main() -> None:
    interrupts = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
        if isinstance(sys.stdout, io.TextIOWrapper):
            # As stderr does: a file or pipe may have an encoding that lacks the user's letters.
            sys.stdout.reconfigure(errors="backslashreplace")
        from kagglekit.cli.commands import app

        app(prog_name="kagglekit")
    except BaseException as error:
        # A library that is interrupted while it loads may raise an error of its own instead.
        if interrupts or isinstance(error, KeyboardInterrupt):
            sys.exit(130)
        raise
