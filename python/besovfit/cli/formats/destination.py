"""Where an image is going, which decides what its reader must convert and what may stay a gap."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from besovfit.cli import formats, outputs


class Destination(NamedTuple):
    path: Path | None = None  # None if nothing is written
    format: str = ""  # the name of its module
    dtype: np.dtype[np.generic] | None = None  # if one was asked for
    needs_steps: bool = False  # for a derivative without --spacing

    @property
    def is_rounded(self) -> bool:
        return self.format == "png" or (self.dtype is not None and self.dtype.kind in "iu")


def of(path: Path, options: Namespace) -> Destination:
    if "output" not in options:
        return Destination()
    target = Path(options.output, path.name)
    if len(options.inputs) == 1:
        (target,) = outputs.targets(options).values()
    kind = formats.by_ending(target)
    return Destination(
        target,
        kind.name if kind else "",
        np.dtype(options.dtype) if options.dtype else None,
        bool(options.derivative and not options.spacing),
    )
