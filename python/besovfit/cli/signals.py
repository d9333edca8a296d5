"""Signals that end a run, and how it ends with one line and nothing left behind."""

import contextlib
import signal
import sys
from collections.abc import Iterator

# Ctrl-C, `kill` or a batch system's time limit, and a terminal that closes (not on Windows).
STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def is_interruption(error: BaseException | None) -> bool:
    """Also if it arose from one, as when a library fails to close a half-written file."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _interrupt(*_: object) -> None:
    if not is_interruption(sys.exception()):  # or it would cut the clean-up short
        raise KeyboardInterrupt


@contextlib.contextmanager
def interrupting() -> Iterator[None]:
    """Each of the stops unwinds as Ctrl-C does, unless it was ignored, as under nohup."""
    heeded = [stop for stop in STOPS if signal.getsignal(stop) != signal.SIG_IGN]
    before = {stop: signal.signal(stop, _interrupt) for stop in heeded}
    try:
        yield
    finally:
        for stop, handler in before.items():
            if signal.getsignal(stop) is _interrupt:
                signal.signal(stop, handler)


def ignore_stops() -> None:
    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)
