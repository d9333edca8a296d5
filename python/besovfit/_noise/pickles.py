"""The state of a `Noise` as the first release pickled it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from besovfit._data.arrays import Array
from besovfit._noise import fields


def is_first_release(state: Mapping[str, Any]) -> bool:
    return "_flat" in state


def stated_fields(state: Mapping[str, Any]) -> dict[str, Any]:
    """All but the components. That release held a typical noise in place of its signal."""
    law, typical = {name: np.asarray(state[name]) for name in fields.LAW}, state["_typical"]
    signal = None if typical is None else fields.signal_at(typical, **law)
    others = {"correlation": state["correlation"], "flat": state["_flat"], "typical_signal": signal}
    return law | others


def rotation(state: Mapping[str, Any]) -> Array:
    """That release held it in the data's units."""
    units = np.where(np.asarray(state["gain"]) != 0, 1, state["sigma"])
    return np.asarray(state["_joint"][0] * np.expand_dims(units, -2))
