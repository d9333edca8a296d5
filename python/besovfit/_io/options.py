"""What the user asked for, as far as it decides how a file is read or written."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple


class InputOptions(NamedTuple):
    """How a file is taken. Whatever is None or empty is found from the file."""

    # What is smoothed, and along what.
    variables: Sequence[str]  # or columns
    axes: Sequence[str]
    channel_axis: str | None
    even: bool  # samples count as evenly spaced, whatever their coordinates
    # For tables.
    x: str | None
    separator: str | None
    decimal: str | None
    date_format: str | None
    encoding: str
    # For large files.
    chunks: Sequence[int] | None
    scheduler: str | None  # the address of a cluster
    threads: int | None

    @property
    def asks_to_stream(self) -> bool:
        return bool(self.chunks or self.scheduler)


class Recipe(NamedTuple):
    """What is computed, which decides what a reader must convert and what may stay a gap."""

    sigma: Sequence[float] | Path | None = None  # one for each column names them all
    noise: Path | None = None  # the JSON of a noise
    correlated: bool | None = None
    rician: bool = False
    effort: str | None = None
    periodic: Sequence[str] | None = None  # the axes by name or number, or "all" or "none"
    strength: float = 1.0
    outliers: str = "keep"
    order: int | None = None
    fill: bool = False
    clip: Sequence[float | None] | None = None
    dtype: str | None = None  # if one was asked for
    derivative: Sequence[int] | None = None
    spacing: Sequence[float] | None = None  # in place of the file's steps, and without a unit

    @property
    def is_blind(self) -> bool:
        return self.sigma is None and self.noise is None

    @property
    def needs_steps(self) -> bool:
        return bool(self.derivative) and not self.spacing


class Target(NamedTuple):
    path: Path | None = None  # None if nothing is written
    format: str = ""  # the name of its module
    scratch: Path | None = None  # the folder of its draft, where large temporary files go too


class Reading(NamedTuple):
    """What a reader is given besides the path."""

    options: InputOptions
    recipe: Recipe
    target: Target
    stack: ExitStack  # closed when the file is done with
