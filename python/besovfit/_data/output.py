"""`Result`, which the engine fills, and what the caller gets back: its type, `out` and masks."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from besovfit._data import checks, lazy, passes
from besovfit._data.arrays import Array, DType, as_numeric, floating_type, is_lazy
from besovfit._data.gaps import as_samples, require_finite
from besovfit._data.lazy import is_masked
from besovfit._data.passes import Finishing
from besovfit._data.samples import Samples

Clip = Sequence[float | None] | None


class Result(NamedTuple):
    """It is handed down empty, so that every sample is written once, where the caller wants it."""

    values: Array  # the estimate, or the plan's derivative; arranged as the samples are
    finishing: Finishing = Finishing()


class Output(NamedTuple):
    """What is asked of a back end, and the way from its result to the caller's."""

    dtype: DType
    finishing: Finishing = Finishing()
    out: Array | None = None
    given: ArrayLike = ()  # the caller's bare data, for their mask and their chunks
    is_derivative: bool = False

    @property
    def writable_type(self) -> DType:
        """The nearest to `dtype` that the core can write."""
        return _writable_type(self.dtype)

    @property
    def has_mask(self) -> bool:
        return is_masked(self.given) and (self.out is None or is_masked(self.out))

    def may_lose_gaps(self, samples: Samples) -> bool:
        return self.dtype.kind in "iu" and samples.values.dtype.kind == "f"

    def checked_for_gaps(self, threads: int) -> Array:
        """The data, after a check that the result can hold their gaps. Dask's check is lazy."""
        data = self.given if self.has_mask else as_samples(self.given, threads)
        check = functools.partial(
            require_no_gaps, dtype=self.dtype, threads=1 if is_lazy(data) else threads
        )
        return lazy.blockwise(check, as_numeric(data, "y").dtype, data, masked=self.has_mask)

    def target(self, samples: Samples, profile: Array | None, threads: int) -> Array:
        """Where the core writes: `out`, if it can, and may while it reads the other two."""
        out, values = self.out, samples.layout.restore(samples.values)
        if out is None or self.writable_type != self.dtype or isinstance(out, np.ma.MaskedArray):
            return np.empty(values.shape, self.writable_type)
        places = [(each.ctypes.data, each.strides, each.dtype) for each in (out, values)]
        overlaps = np.may_share_memory(out, values) and places[0] != places[1]
        if overlaps or (profile is not None and np.may_share_memory(out, profile)):
            return np.empty(values.shape, self.writable_type)
        # The core checks an item before it writes to it, but by then may have written to others.
        if samples.items or values.dtype.kind == "c":
            require_finite(values, threads)
        return np.asarray(out)

    def deliver(self, result: Array) -> Array:
        """The result in the type that was asked for, with the input's mask if it can hold one."""
        if self.has_mask:
            masked = functools.partial(_masked, self.finishing.fill, self.is_derivative)
            result = lazy.blockwise(masked, result.dtype, result, self.given, masked=True)
        if self.out is None:
            return result if result.dtype == self.dtype else result.astype(self.dtype)
        if not np.may_share_memory(result, self.out):
            self.out[...] = result
        return self.out


@functools.cache
def _writable_type(dtype: DType) -> DType:
    return as_numeric(np.empty(0, dtype), "dtype").dtype


def clip_limits(clip: Clip, values: Array) -> tuple[float, float]:
    if clip is None:
        return -math.inf, math.inf
    if values.dtype.kind == "c":
        raise ValueError("clip does not apply to complex data")
    if np.ndim(np.array(clip, object)) != 1 or len(clip) != 2:
        raise ValueError(f"clip must be (low, high), with None for no limit, not {clip!r}")
    low, high = (
        default if limit is None else checks.number(limit, "clip")
        for limit, default in zip(clip, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise ValueError(f"clip must be (low, high) with low at most high, not {clip!r}")
    return low, high


def type_of_out(out: object, shape: tuple[int, ...], dtype: DTypeLike | None) -> DType:
    if not isinstance(out, np.ndarray) or out.shape != shape or not out.flags.writeable:
        raise ValueError(f"out must be a writeable NumPy array with the shape of y, {shape}")
    if dtype is not None and np.dtype(dtype) != out.dtype:
        raise ValueError(f"dtype is {np.dtype(dtype)}, but out holds {out.dtype}")
    return np.dtype(out.dtype)


def result_type(samples: Samples, dtype: DTypeLike | None, out: Array | None) -> DType:
    if out is None and dtype is None:
        return floating_type(samples.values)
    dtype = np.dtype(dtype) if out is None else type_of_out(out, samples.layout.shape, dtype)
    is_complex = samples.values.dtype.kind == "c"
    if dtype.kind not in ("c" if is_complex else "iuf"):
        wanted = "complex" if is_complex else "an integer or real floating-point type"
        raise TypeError(f"dtype and out must be {wanted} for this y, not {dtype}")
    return dtype


def require_no_gaps(values: Array, dtype: DType, threads: int = 1) -> Array:
    """Returns them. Gaps under a mask pass."""
    mask = np.ma.getmaskarray(values) if is_masked(values) else None
    if passes.scan(as_numeric(values, "y"), threads, mask).gaps:
        raise ValueError(f"y has gaps, which {dtype} cannot hold: pass fill=True or a float dtype")
    return values


def empty_item(dtype: DType) -> ValueError:
    return ValueError(f"an item of y is all NaN, which {dtype} cannot hold")


def _masked(fill: bool, is_derivative: bool, result: Array, given: Array) -> Array:
    """Under its mask an estimate keeps the caller's values. Filled, only empty items are masked."""
    if not isinstance(given, np.ma.MaskedArray):  # as one of Dask's chunks may not be
        return result
    mask = np.isnan(result) & given.mask if fill else np.ma.getmask(given).copy()
    if not is_derivative and mask.any():
        with np.errstate(invalid="ignore", over="ignore"):
            np.copyto(result, given.data, casting="unsafe", where=mask)
    masked = np.ma.MaskedArray(result, mask)
    if result.dtype.kind == "f":
        masked.fill_value = given.fill_value
    return masked
