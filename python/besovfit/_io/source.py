"""What every format is read into: arrays with named axes, and whatever else the file holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from types import EllipsisType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.cf.packing import Packing
from besovfit._data.labels.passing import Passed
from besovfit._data.lazy import is_masked
from besovfit._io.errors import Refusal, blaming

if TYPE_CHECKING:
    import dask.array

Values: TypeAlias = "Array | dask.array.Array"  # in memory, or streamed
Index: TypeAlias = EllipsisType | tuple[int | slice, ...]  # everything, or an entry for each axis
Keywords: TypeAlias = dict[str, Any]  # the arguments of a call into a library


class Stored(Protocol):
    """An array that is read only when it is sliced."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, index: Index, /) -> Array: ...


class Role(Enum):
    SPACE = auto()
    TIME = auto()
    CHANNEL = auto()
    OTHER = auto()  # positions, stations, members: independent items
    UNKNOWN = auto()  # the file does not say


@dataclass
class Field:
    """One array to denoise. Nothing is read until `stored` is sliced."""

    is_part: ClassVar[bool] = False  # of a variable, as a station is of a ragged array
    name: str
    stored: Stored
    dims: tuple[str, ...]
    roles: tuple[Role, ...]
    packing: Packing = field(default_factory=Packing)
    steps: dict[int, float] = field(default_factory=dict)  # the voxel size, by axis
    coordinates: dict[int, Array] = field(default_factory=dict)
    alpha: int | None = None  # the channel that is left alone
    labels: Sequence[str] = ()  # of a table's columns
    blocks: tuple[int, ...] | None = None  # the pieces that it is stored in
    masked: bool = False  # whether `stored` gives masked arrays

    def __post_init__(self) -> None:
        dtype = self.stored.dtype
        if dtype.names:
            parts = ", ".join(dtype.names)
            raise Refusal(f"it holds records of {parts}: save those as arrays of plain numbers")
        if dtype.kind not in "biufc":
            raise Refusal(f"it holds values of type {dtype}, which are not numbers")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.stored.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype:
        """Of the unpacked values."""
        return self.packing.unpack(np.empty(0, self.stored.dtype)).dtype

    def __getitem__(self, index: Index) -> Array:
        with blaming("cut short or damaged"):
            stored = self.stored[index] if self.masked else np.asarray(self.stored[index])
        return self.packing.unpack(stored)

    def find_axis(self, word: str) -> int | None:
        """The axis with this name, in any letter case, or this number."""
        lower = [dim.lower() for dim in self.dims]
        if word in self.dims:
            return self.dims.index(word)
        if word.lower() in lower:
            return lower.index(word.lower())
        if word.removeprefix("-").isdecimal() and -self.ndim <= int(word) < self.ndim:
            return int(word) % self.ndim
        return None

    def has_axes(self, words: Sequence[str]) -> bool:
        return all(self.find_axis(word) is not None for word in words)


class AxisChoice(NamedTuple):
    smoothed: tuple[int, ...]
    channel: int | None


@dataclass
class Source:
    fields: list[Field]
    original: object = None  # what the format's own writer needs to keep the rest of the file
    notes: list[str] = field(default_factory=list)  # for the summary
    passed: Passed = field(default_factory=dict)


def blockwise(function: Callable[[Array], Array], values: Values) -> Values:
    """Applies a function of each sample to a NumPy array, or lazily to a Dask array."""
    if isinstance(values, np.ndarray):
        return function(values)
    return values.map_blocks(function, meta=function(values._meta))


@dataclass(frozen=True)
class Result:
    field: Field
    values: Values  # a NumPy or Dask array, with NaN in the gaps
    orders: dict[int, int]  # of the derivative, by axis; empty for denoising

    def __post_init__(self) -> None:
        # Under a mask lie the input's own values, which the output hides by its own means.
        if is_masked(self.values):
            object.__setattr__(self, "values", blockwise(np.ma.getdata, self.values))

    @property
    def mark(self) -> float | None:
        """The input's own mark for a gap, if it has one."""
        return next(iter(self.field.packing.missing), None)

    @property
    def chunks(self) -> tuple[int, ...]:
        """Values in memory are one chunk."""
        return tuple(getattr(self.values, "chunksize", self.values.shape))

    def marked(self) -> Values:
        """The values, with the input's mark in the gaps."""
        if self.mark is None or self.values.dtype.kind != "f":
            return self.values
        mark = self.values.dtype.type(self.mark)
        # A result that equals the mark would be read as a gap, so it moves by one rounding step.
        beside = np.nextafter(mark, type(mark)(mark == 0))
        values = np.where(self.values == mark, beside, self.values)
        return np.where(np.isnan(self.values), mark, values)


@dataclass(frozen=True)
class Deferred:
    """An array that its library reads only as a whole."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[], Array]

    def __getitem__(self, index: Index) -> Array:
        return self.read()[index]


def unnamed(stored: Stored, name: str = "") -> Field:
    """An array about whose axes the file says nothing."""
    ndim = len(stored.shape)
    return Field(name, stored, tuple(map(str, range(ndim))), (Role.UNKNOWN,) * ndim)


def saturated(values: Values, dtype: np.dtype) -> Values:
    """Rounded to the nearest that this type of integer holds, and not yet cast to it."""
    limits = np.iinfo(dtype)
    return np.clip(np.rint(values), limits.min, limits.max)
