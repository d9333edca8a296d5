"""Reading a variable's attributes, which files fill with anything."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, Protocol

import numpy as np

from besovfit._data.arrays import Array

Attributes = dict[str, Any]


class Variable(Protocol):
    """What the rules ask of a variable. xarray's have it."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype
    attrs: Attributes
    encoding: Attributes

    @property
    def values(self) -> Array: ...
    def __getitem__(self, index: Any, /) -> Array: ...


Variables = Mapping[Hashable, Variable]


def described(variable: Variable) -> Attributes:
    """The attributes, with those that xarray moves into the encoding when it decodes."""
    return {**variable.encoding, **variable.attrs}


def stored_type(variable: Variable) -> np.dtype:
    """xarray turns integers that have a fill value into floats."""
    stated = variable.encoding.get("dtype")
    return variable.dtype if stated is None else np.dtype(stated)


def text(attributes: Attributes, key: str) -> str:
    """Empty if the attribute is missing. A list of strings reads as the words of one."""
    value = attributes.get(key)
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    return "" if value is None else str(value).strip()


def numbers(attributes: Attributes, *keys: str) -> list[np.integer | np.floating]:
    """The numbers in these attributes, each in its own NumPy type."""
    found = [np.ravel(attributes[key]) for key in keys if key in attributes]
    return [number for values in found if values.dtype.kind in "iuf" for number in values]


def is_longitude(attributes: Attributes) -> bool:
    return bool(re.fullmatch(r"degrees?[ _]?E(ast)?", text(attributes, "units"), re.I))


def is_latitude(attributes: Attributes) -> bool:
    return bool(re.fullmatch(r"degrees?[ _]?N(orth)?", text(attributes, "units"), re.I))
