"""What the user asked for, as far as it decides how a file is read or written."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Selection:
    """What is smoothed, and along what. If nothing is named, the file decides."""

    variables: Sequence[str]  # or columns
    axes: Sequence[str]
    even: bool  # samples count as evenly spaced, whatever their coordinates
    sigma_count: int = 0  # of the noise levels that were stated: one for each column names them all


@dataclass(frozen=True)
class TableOptions:
    """None stands for what is found from the file."""

    x: str | None
    separator: str | None
    decimal: str | None
    date_format: str | None
    encoding: str


@dataclass(frozen=True)
class Streaming:
    chunks: Sequence[int] | None
    scheduler: str | None  # the address of a cluster
    threads: int | None

    @property
    def is_asked(self) -> bool:
        return bool(self.chunks or self.scheduler)


@dataclass(frozen=True)
class Destination:
    """What will be written, which decides what a reader must convert and what may stay a gap."""

    path: Path | None = None  # None if nothing is
    format: str = ""  # the name of its module
    dtype: str | None = None  # if one was asked for
    fill: bool = False
    is_derivative: bool = False
    spacing: Sequence[float] = ()  # in place of the file's steps, and without a unit

    @property
    def needs_steps(self) -> bool:
        return self.is_derivative and not self.spacing

    @property
    def is_rounded(self) -> bool:
        return self.format == "png" or "int" in (self.dtype or "")


@dataclass(frozen=True)
class Reading:
    """What a reader is given besides the path."""

    selection: Selection
    table: TableOptions
    streaming: Streaming
    destination: Destination
    stack: ExitStack  # closed when the file is done with
    scratch: Path | None  # where large temporary files go
