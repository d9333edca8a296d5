"""The attributes of a result: each of the input's is still true, is converted, or is left out."""

import math
import re
from collections.abc import Hashable, Sequence, Set
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.cf.measurements import FLAGS
from besovfit._data.labels.cf.metadata import Attributes, numbers, text

MARKS = frozenset({"_FillValue", "missing_value"})
VALID = frozenset({"valid_range", "valid_min", "valid_max"})
ACTUAL = frozenset({"actual_range", "actual_min", "actual_max", "data_min", "data_max"})
# These say how the input's numbers were packed or rounded, as attributes or in xarray's encoding.
_STORAGE = re.compile(
    r"scale_factor|add_offset|_Unsigned|least_significant_digit|significant_digits"
    r"|quantize_mode|quantization(_\w+)?|_Quantize\w+"
)
# These describe the quantity or its size, and not its derivative.
_QUANTITY = re.compile(
    r"standard_name|ancillary_variables|units|(\w+_)?(range|min|max|minimum|maximum)|"
    + "|".join(sorted(FLAGS))
)


class Step(NamedTuple):
    """Differentiation along one dimension."""

    dim: Hashable
    order: int
    unit: str | None  # of the coordinate, if that is known


def extremes(values: Array) -> tuple[float, float]:
    """The least and the greatest value, gaps aside; NaN if there are only gaps."""
    return np.fmin.reduce(values, None), np.fmax.reduce(values, None)


def unpacked(old: Attributes) -> Attributes:
    """Without what describes the stored numbers: their packing, marks for gaps, and ranges."""
    stale = MARKS | VALID | ACTUAL
    return {k: v for k, v in old.items() if k not in stale and not _STORAGE.fullmatch(str(k))}


def ranges(old: Attributes, keys: Set[str], limits: Sequence[float], dtype: np.dtype) -> Attributes:
    """Those of the `keys` that the input has, with these limits in the result's type."""
    low, high = limits
    if math.isnan(low):
        return {}
    with np.errstate(over="ignore"):
        both = np.array([low, high], dtype)
    unread = {key for key in VALID if not numbers(old, key)}  # such as text
    by_ending = {"range": both, "min": both[0], "max": both[1]}
    return {key: by_ending[key.rpartition("_")[2]] for key in old if key in keys - unread}


def of_derivative(old: Attributes, name: Hashable | None, steps: Sequence[Step]) -> Attributes:
    """Units are stated only if all their parts are known. Otherwise the long name has the known."""
    new = {key: value for key, value in unpacked(old).items() if not _QUANTITY.fullmatch(str(key))}
    orders = ", ".join(f"order {step.order} in {step.dim}" for step in steps)
    subject = text(old, "long_name") or name or text(old, "standard_name") or "the data"
    new["long_name"] = f"derivative ({orders}) of {subject}"
    units = text(old, "units").partition(" since ")[0]
    if units and all(step.unit for step in steps):
        new["units"] = " ".join([units, *(f"({step.unit})^-{step.order}" for step in steps)])
    elif units:
        new["long_name"] += f" [{units}]"
    if "units_metadata" in new:  # 3.1.2
        new["units_metadata"] = text(new, "units_metadata").replace("on_scale", "difference")
    return new
