"""The coefficients that an estimate keeps, whatever its basis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, real_parts


class Kept(NamedTuple):
    """By increasing key. `cpp/fit/tree.hpp` and `cpp/spline/basis.hpp` define keys and values."""

    keys: Array
    values: Array

    def parts(self) -> list[_core.Coefficients]:
        """The real part, and the imaginary one if there is one."""
        return [
            _core.Coefficients(keys=self.keys, values=np.ascontiguousarray(part))
            for part in real_parts(self.values)
        ]

    def between(self, first_key: int, end_key: int) -> "Kept":
        part = slice(*self.keys.searchsorted([first_key, end_key]))
        return Kept(self.keys[part], self.values[part])


def summed(terms: Sequence[Kept]) -> Kept:
    """The coefficients of a sum of functions. The keys of each may be in any order."""
    keys = np.concatenate([term.keys for term in terms])
    ascending = keys.argsort(kind="stable")
    keys, values = keys[ascending], np.concatenate([term.values for term in terms])[ascending]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    if len(firsts) == len(keys):
        return Kept(keys, values)
    return Kept(keys[firsts], np.add.reduceat(values, firsts))


def from_parts(parts: Sequence[Kept]) -> Kept:
    """From those of a real function, or of a real and an imaginary part."""
    real, *imaginary = parts
    return summed([real, Kept(imaginary[0].keys, 1j * imaginary[0].values)]) if imaginary else real
