"""Which of a file's fields are worked on, and how the others are named to the user."""

from collections.abc import Sequence

from besovfit._data.labels import passing
from besovfit._data.labels.passing import listed
from besovfit._io.errors import Refusal
from besovfit._io.options import InputOptions
from besovfit._io.source import Source


def passed_in_words(source: Source) -> str:
    return passing.in_words(source.passed, listed)


def nothing_left(source: Source) -> Refusal:
    only = f", only {passed_in_words(source)}" if source.passed else ""
    return Refusal(f"it holds no array of measurements along space or time{only}")


def not_named(known: list[str], named: Sequence[str], held: str) -> passing.Passed:
    """What --variables leaves out. `held` tells a user who misspelt a name what the file has."""
    for name in named:
        if name not in known:
            raise Refusal(f"there is no numeric variable {name!r}: {held}")
    return {name: "not in --variables" for name in known if name not in named}


def _pass(source: Source, passed: passing.Passed) -> None:
    source.passed |= passed
    source.fields = [field for field in source.fields if field.name not in passed]


def select(source: Source, options: InputOptions) -> None:
    """Keeps the fields that --variables names, or else those that have the axes of --axes."""
    fields = source.fields
    if not fields:
        raise nothing_left(source)
    if options.variables and not any(field.labels for field in fields):
        known = [field.name for field in fields]
        held = f"it has {listed(known)}" if any(known) else "its array has no name"
        _pass(source, not_named(known, options.variables, held))
    elif options.axes:
        lacking = [field.name for field in fields if not field.has_axes(options.axes)]
        if len(lacking) < len(fields):  # or else the choice of axes says which there are
            _pass(source, dict.fromkeys(lacking, f"not along {', '.join(options.axes)}"))
