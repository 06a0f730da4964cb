"""The command line. It only parses, calls the API, and prints."""


def main() -> None:
    from kagglekit.cli.commands import app

    app(prog_name="kagglekit")
