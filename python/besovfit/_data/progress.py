"""Reports of progress: a bar on standard error, or calls to the user's function."""

import contextlib
import sys
from collections.abc import Callable, Iterator

Progress = bool | Callable[[float], object]
Advance = Callable[[float], None]


def _draw(fraction: float) -> None:
    print(f"\r[{'#' * int(30 * fraction):30}] {fraction:4.0%}", end="", file=sys.stderr, flush=True)


def counting(progress: Progress, total: int) -> contextlib.AbstractContextManager[Advance | None]:
    """Gives a function to tell of each further amount of work, or None if nobody listens."""
    return _counting(progress, total) if progress else contextlib.nullcontext()


@contextlib.contextmanager
def _counting(progress: Progress, total: int) -> Iterator[Advance]:
    show = progress if callable(progress) else _draw
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done
        before, done = done, done + amount
        if 1000 * done // total > 1000 * before // total:
            show(min(done / total, 1.0))

    try:
        show(0.0)
        yield advance
    finally:
        if show is _draw:
            print(file=sys.stderr)
