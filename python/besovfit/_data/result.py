"""`Result`: the arrays that the engine fills."""

from typing import NamedTuple

from besovfit._data.arrays import Array
from besovfit._data.passes import Finishing


class Result(NamedTuple):
    """It is handed down empty, so that every sample is written once, where the caller wants it."""

    values: Array  # the estimate, or the plan's derivative; arranged as the samples are
    finishing: Finishing = Finishing()
