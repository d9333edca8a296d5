"""What every format is read into: arrays with named axes, and whatever else the file holds."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from types import EllipsisType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels import longitudes
from besovfit._data.labels.cf.metadata import Attributes
from besovfit._data.labels.cf.packing import Packing
from besovfit._data.labels.passing import Passed
from besovfit._data.request import Circle
from besovfit._io.errors import Refusal, blaming
from besovfit._noise.channels import FEWEST_SHARING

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


# So few pages or volumes may be colours, or the components of a vector.
MOST_COLOURS = 4
FEWEST_BANDS = FEWEST_SHARING  # so many channels are the bands of a cube


class Role(Enum):
    SPACE = auto()
    TIME = auto()
    SERIES = auto()  # wavelengths, echoes, directions: other views of one scene
    CHANNEL = auto()
    OTHER = auto()  # positions, stations, members: independent items
    UNKNOWN = auto()  # the file does not say


class Part(NamedTuple):
    """Where one station, profile or trajectory lies in a ragged array."""

    whole: "Field"
    axis: int
    samples: Array


@dataclass
class Field:
    """One array to denoise. Nothing is read until `stored` is sliced."""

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
    attrs: Attributes = field(default_factory=dict)  # as NetCDF or Zarr stores them
    units: dict[int, str] = field(default_factory=dict)  # of the coordinates
    part: Part | None = None
    longitudes: Sequence[int] = ()  # the axes whose coordinates or steps are, in degrees
    circle: Circle | None = None  # if the values are angles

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
    def colours(self) -> int | None:
        """The axis that has the alpha channel, if there is one."""
        if self.alpha is None:
            return None
        return max(axis for axis, role in enumerate(self.roles) if role is Role.CHANNEL)

    @property
    def measured_shape(self) -> tuple[int, ...]:
        """Without the alpha channel."""
        return tuple(size - (axis == self.colours) for axis, size in enumerate(self.shape))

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

    def locate(self, axis: int, x: Array, name: str, attributes: Attributes) -> None:
        """Gives an axis its coordinates."""
        if longitudes.is_longitude(name, attributes, x):
            x, self.longitudes = longitudes.unwrapped(x), (*self.longitudes, axis)
        self.coordinates[axis] = x

    def scene(self, choice: "AxisChoice") -> tuple[int, ...]:
        """The smoothed axes of one frame or band: those of space, or else all."""
        space = (a for a in choice.smoothed if self.roles[a] in (Role.SPACE, Role.UNKNOWN))
        return tuple(axis for axis in space if self.shape[axis] > 1) or choice.smoothed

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


@dataclass(frozen=True)
class FieldResult:
    field: Field
    values: Values  # a NumPy or Dask array, with NaN in the gaps
    orders: dict[int, int]  # of the derivative, by axis; empty for denoising

    @property
    def chunks(self) -> tuple[int, ...]:
        """Values in memory are one chunk."""
        return tuple(getattr(self.values, "chunksize", self.values.shape))


@dataclass(frozen=True)
class Deferred:
    """An array whose pieces are read or computed when they are asked for."""

    shape: tuple[int, ...]
    dtype: np.dtype
    piece: Callable[[Index], Array]

    def __getitem__(self, index: Index) -> Array:
        return self.piece(index)


def read_once(shape: tuple[int, ...], dtype: np.dtype, read: Callable[[], Array]) -> Deferred:
    """An array that its library reads only as a whole."""
    whole = functools.cache(read)
    return Deferred(shape, dtype, lambda index: whole()[index])


def rearranged(stored: Stored, axes: Sequence[int | None]) -> Deferred:
    """These of its axes, in this order. None adds one of length 1, and those left out have that."""

    def piece(index: Index) -> Array:
        entries = index if isinstance(index, tuple) else [slice(None)] * len(axes)
        by_axis = dict(zip(axes, entries, strict=True))
        values = stored[tuple(by_axis.get(axis, 0) for axis in range(len(stored.shape)))]
        kept = [axis for axis, entry in zip(axes, entries, strict=True) if isinstance(entry, slice)]
        own = [axis for axis in kept if axis is not None]
        ordered = np.transpose(values, list(map(sorted(own).index, own)))
        return np.expand_dims(ordered, [at for at, axis in enumerate(kept) if axis is None])

    shape = tuple(1 if axis is None else stored.shape[axis] for axis in axes)
    return Deferred(shape, stored.dtype, piece)


def unnamed(stored: Stored, name: str = "") -> Field:
    """An array about whose axes the file says nothing."""
    ndim = len(stored.shape)
    return Field(name, stored, tuple(map(str, range(ndim))), (Role.UNKNOWN,) * ndim)


def saturated(values: Values, dtype: np.dtype) -> Values:
    """Rounded to the nearest that this type of integer holds, and not yet cast to it."""
    limits = np.iinfo(dtype)
    return np.clip(np.rint(values), limits.min, limits.max)


def inserted(values: Values, band: Values, at: int, axis: int) -> Values:
    """The values with one more band, in their type."""
    before = (slice(None),) * axis
    parts = values[(*before, slice(at))], band, values[(*before, slice(at, None))]
    return np.concatenate([part.astype(values.dtype, copy=False) for part in parts], axis)
