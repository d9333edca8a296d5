"""The `besovfit` command. No other package is imported until a command needs it."""

import importlib
import signal
import sys
from collections.abc import Sequence

from besovfit.cli import arguments, errors


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    options = arguments.parser().parse_args(argv)
    # A request to terminate unwinds as Ctrl-C does, which removes unfinished output.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status: int = importlib.import_module(f"besovfit.cli.{options.command}").run(options)
    except KeyboardInterrupt:
        print("besovfit: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        errors.show(error)
        return 1
    finally:
        signal.signal(signal.SIGTERM, before)
    return status
