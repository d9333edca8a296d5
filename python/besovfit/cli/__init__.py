"""The `besovfit` command. No other package is imported until a command needs it.

Each command is a module with `run(options)`, and the class of those `Options`.
"""

import contextlib
import importlib
import sys
from collections.abc import Sequence

from besovfit.cli import arguments, errors, signals


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    parsed = arguments.parse(sys.argv[1:] if argv is None else argv)
    with signals.interrupting():
        try:
            command = importlib.import_module(f"besovfit.cli.{parsed.command}")
            status: int = command.run(arguments.typed(command.Options, parsed))
        except (Exception, KeyboardInterrupt) as error:
            if not signals.is_interruption(error):
                errors.show(error)
                return 1
            if argv is None:  # the process is ours, and has only to exit
                signals.ignore_stops()
            with contextlib.suppress(OSError):  # after SIGHUP there may be no terminal
                print("besovfit: interrupted", file=sys.stderr)
            return 130  # as shells report Ctrl-C
    return status
