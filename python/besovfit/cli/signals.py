"""Signals that end a run, and how it ends with one line and nothing left behind."""

import contextlib
import ctypes
import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

# Ctrl-C, `kill` or a batch system's time limit, and a terminal that closes (not on Windows).
STOPS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]

_LAST_WORDS = """import shutil, sys
for folder in sys.argv[2:]: shutil.rmtree(folder, ignore_errors=True)
sys.exit(sys.argv[1])"""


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


@contextlib.contextmanager
def ending_on_bus_error(line: Callable[[], str], *unfinished: Path) -> Iterator[None]:
    """Turns SIGBUS into a line, the removal of these folders, and the exit status 1.

    A memory map, ours or a library's, has no other way to say that its disk is full or its file
    cut short. The failed instruction runs again when a handler returns, so Python's own deferred
    handlers never get their turn, and the thread cannot be unwound.
    """
    if sys.platform == "win32":  # where a mapped file has its space, and cannot be cut
        yield
        return

    @ctypes.CFUNCTYPE(None, ctypes.c_int)  # type: ignore[untyped-decorator]
    def end(_: int) -> None:
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            # A new program ends the other threads, which would go on writing into the folders.
            os.execl(sys.executable, sys.executable, "-Ic", _LAST_WORDS, line(), *unfinished)
        finally:
            os._exit(1)

    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    set_handler = prototype(("PyOS_setsig", ctypes.pythonapi))
    before = set_handler(signal.SIGBUS, end)
    try:
        yield
    finally:
        set_handler(signal.SIGBUS, before)
