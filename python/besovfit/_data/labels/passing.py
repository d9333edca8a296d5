"""Telling the user what was passed through or wrongly named, in the same words everywhere."""

from collections.abc import Callable, Container, Hashable, Iterable

from besovfit._data import checks

# Each name, with what it was taken for in a word or two: "flags", "error bars".
Passed = dict[Hashable, str]
# A message is one line, so a list in it has this many names at most.
MOST_LISTED = 12


def listed(names: Iterable[Hashable]) -> str:
    every = list(dict.fromkeys(map(str, names)))
    more = len(every) - MOST_LISTED
    return ", ".join(every[:MOST_LISTED]) + (f" and {more} more" if more > 0 else "")


def in_words(passed: Passed, listed: Callable[[list[str]], str] = ", ".join) -> str:
    by_reason: dict[str, list[str]] = {}
    for name, reason in passed.items():
        by_reason.setdefault(reason, []).append(str(name))
    return ", ".join(f"{listed(names)} ({reason})" for reason, names in by_reason.items())


def warn(passed: Passed, advice: str) -> None:
    """`advice` says how to have one of them denoised after all."""
    if passed:
        checks.warn(f"besovfit passed through {in_words(passed)}. {advice}")


def check_sigma_names(named: Iterable[Hashable], known: Container[Hashable], lack: str) -> None:
    """`lack` ends the sentence about a name that is not known."""
    for name in named:
        if name not in known:
            raise ValueError(f"sigma names {name!r}, which {lack}")
