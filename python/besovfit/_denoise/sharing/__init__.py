"""Local low rank along a *shared axis*, whose items show one scene: see docs/stacks.md.

`probes` names an axis that may be one, and `trial` decides. `choice` puts those together for a
back end, and a `Stack` does the work.
"""

import contextlib
from collections.abc import Iterator

_watchers: dict[int, list[int]] = {}


@contextlib.contextmanager
def watching() -> Iterator[list[int]]:
    """Gives a list of the shared axes that any thread uses meanwhile, by the caller's numbers."""
    axes: list[int] = []
    _watchers[id(axes)] = axes
    try:
        yield axes
    finally:
        del _watchers[id(axes)]


def announce(used: list[int]) -> None:
    for axes in list(_watchers.values()):
        axes += used
