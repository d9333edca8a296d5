"""One call of `denoise` or `derivative` on bare values: its checks, coordinates and output."""

import dataclasses
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from besovfit import (
    _checks,
    _coordinates,
    _core,
    _engine,
    _layout,
    _progress,
    _rules,
    _sigma,
    _smoothing,
)
from besovfit._checks import Array
from besovfit._coordinates import Sampling
from besovfit._engine import Method, Output
from besovfit._labels import Request
from besovfit._layout import Layout
from besovfit._noise import Noise
from besovfit._smoothing import Arranged
from besovfit._threads import thread_count


@dataclass(frozen=True)
class Options:
    effort: str
    order: int | None
    fill: bool
    clip: Any
    dtype: DTypeLike | None
    out: Any
    threads: int | None
    progress: _progress.Progress
    nu: Any = None  # None for `denoise`
    spacing: Any = None


def _method(options: Options, layout: Layout, request: Request, shape: tuple[int, ...]) -> Method:
    if not isinstance(options.effort, str) or options.effort not in _rules.EFFORTS:
        raise ValueError(f"effort must be one of {_rules.EFFORTS}, not {options.effort!r}")
    order = (
        None
        if options.order is None
        else _checks.integer(options.order, "order", 1, _checks.MAX_ORDER)
    )
    if options.nu is None:
        return Method(options.effort, order)
    if isinstance(options.nu, int | np.integer):
        _checks.derivative_orders(options.nu, len(layout.smoothed))
    entries = layout.per_smoothed_axis(options.nu, "nu", request.dims, 0)
    nu = _checks.derivative_orders(entries, len(entries))
    if (order or _checks.MAX_ORDER) <= sum(nu):
        raise ValueError(
            f"order must be above the derivative's, which is {sum(nu)}, and at most "
            f"{_checks.MAX_ORDER}" + (f"; it is {order}" if order else "")
        )
    for axis, k in zip(layout.smoothed, nu, strict=True):
        if shape[axis] <= k:
            raise ValueError(
                f"nu is {k} along axis {axis}, which needs more than its {shape[axis]} samples"
            )
    return Method(options.effort, order, nu if any(nu) else None)


def samplings(
    request: Request, layout: Layout, shape: tuple[int, ...], spacing: Any = None
) -> list[Sampling]:
    if spacing is None and not request.coordinates:
        return []
    entries = [None] * len(layout.smoothed)
    if spacing is not None:
        # With one smoothed axis, a list as long as it is its coordinates.
        alone = len(entries) == 1 and np.iterable(spacing) and not isinstance(spacing, dict)
        if (
            alone
            and len(spacing) == shape[layout.smoothed[0]] > 1
            and np.ndim(next(iter(spacing))) == 0
        ):
            spacing = [spacing]
        entries = layout.per_smoothed_axis(spacing, "spacing", request.dims, None)
    result = []
    for axis, entry in zip(layout.smoothed, entries, strict=True):
        if entry is None and request.coordinates and request.coordinates[axis] is not None:
            entry = _coordinates.as_numbers(request.coordinates[axis])
        where = repr(request.dims[axis]) if request.dims else f"axis {axis}"
        result.append(_coordinates.sampling(1 if entry is None else entry, shape[axis], where))
    return result


def _clip(clip: Any, data: Array) -> tuple[float, float]:
    if clip is None:
        return -math.inf, math.inf
    if data.dtype.kind == "c":
        raise ValueError("clip does not apply to complex data")
    if np.ndim(clip) != 1 or len(clip) != 2:
        raise ValueError(f"clip must be (low, high), with None for no limit, not {clip!r}")
    low, high = (
        default if limit is None else _checks.number(limit, "clip")
        for limit, default in zip(clip, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise ValueError(f"clip must be (low, high) with low at most high, not {clip!r}")
    return low, high


def _result_type(options: Options, data: Array, given: Any) -> np.dtype[Any]:
    out = options.out
    if out is None and options.dtype is None:
        return _checks.result_type(data)
    if out is not None:
        if not isinstance(out, np.ndarray) or out.shape != data.shape or not out.flags.writeable:
            raise ValueError(
                f"out must be a writeable NumPy array with the shape of y, {data.shape}"
            )
        if options.dtype is not None and np.dtype(options.dtype) != out.dtype:
            raise ValueError(f"dtype is {np.dtype(options.dtype)}, but out holds {out.dtype}")
    dtype: np.dtype[Any] = np.dtype(options.dtype) if out is None else out.dtype
    if dtype.kind not in ("c" if data.dtype.kind == "c" else "iuf"):
        wanted = "complex" if data.dtype.kind == "c" else "an integer or real floating-point type"
        raise TypeError(f"dtype and out must be {wanted} for this y, not {dtype}")
    keeps_gaps = not options.fill and not isinstance(given, np.ma.MaskedArray)
    if dtype.kind != "f" and data.dtype.kind == "f" and keeps_gaps and np.isnan(data.min()):
        raise ValueError(f"y has NaN, which {dtype} cannot hold: pass fill=True or a float dtype")
    return dtype


def _target(options: Options, data: Array, dtype: np.dtype[Any], several: bool) -> Array:
    """Where the core writes: `out` itself, unless that is unsafe or of a type it cannot write."""
    if options.out is None and options.dtype is None:
        return np.empty(data.shape, dtype)
    native = _checks.numeric(np.empty(0, dtype), "dtype").dtype
    if options.out is None or native != dtype or isinstance(options.out, np.ma.MaskedArray):
        return np.empty(data.shape, native)
    out = np.asarray(options.out)
    if np.may_share_memory(out, data):
        if (out.ctypes.data, out.strides, out.dtype) != (
            data.ctypes.data,
            data.strides,
            data.dtype,
        ):
            return np.empty(data.shape, native)
        # The core checks an item before it writes to it, but by then may have written to others.
        for part in _checks.components(data) if several and data.dtype.kind in "fc" else ():
            if np.isinf([np.fmin.reduce(part, None), np.fmax.reduce(part, None)]).any():
                raise _checks.not_finite(data)
    return out


def _shared_gaps(data: Array) -> Array:
    """A complex sample is missing if either component is."""
    if data.dtype.kind != "c" or not (np.isnan(data.real.min()) or np.isnan(data.imag.min())):
        return data
    return np.where(np.isnan(data), np.full((), complex(math.nan, math.nan), data.dtype), data)


def arrange(
    request: Request, spacing: Any = None
) -> tuple[Array, Layout, list[Sampling], Arranged]:
    """The data, and the same on its regular grid with the smoothed axes last."""
    data = _shared_gaps(_checks.with_gaps_as_nan(request.y))
    layout = _layout.resolve(data.shape, request.axes, request.channel_axis, request.dims)
    along = samplings(request, layout, data.shape, spacing)
    on_grid = _coordinates.spread(
        layout.arrange(data),
        along,
        complex(math.nan, math.nan) if data.dtype.kind == "c" else math.nan,
    )
    return data, layout, along, Arranged(on_grid, len(layout.smoothed), layout.has_channels)


def run(request: Request, options: Options) -> Any:
    data, layout, along, arranged = arrange(request, options.spacing)
    method = _method(options, layout, request, data.shape)
    dtype = _result_type(options, data, request.y)
    noise: Noise | Array | float | None = None
    if isinstance(request.sigma, float | int):
        noise = _checks.noise_level(request.sigma)
    elif request.sigma is not None:
        noise = _sigma.interpret(request.sigma, data.shape, layout)
        noise = noise if isinstance(noise, Noise) else _coordinates.spread(noise, along, math.nan)
    output = Output(
        thread_count(options.threads), bool(options.fill), 1.0, _clip(options.clip, data)
    )
    result = _target(options, data, dtype, bool(layout.items) or data.dtype.kind == "c")

    # Against uneven coordinates a derivative is a sum of derivatives along the grid.
    rules = [s.chain_rule(k) for s, k in zip(along, method.nu or (), strict=False)]
    terms = list(itertools.product(*(rule.items() for rule in rules)))
    work = len(terms) * arranged.samples.size * len(_checks.components(data))
    try:
        with _progress.counting(options.progress, work) as advance:
            output = dataclasses.replace(output, progress=advance) if advance else output
            if all(s.places is None and (s.curve is None or not rules) for s in along):
                if rules:
                    output = dataclasses.replace(
                        output, scale=float(math.prod(f for _, f in terms[0]))
                    )
                _smoothing.run(arranged, layout.arrange(result), noise, method, output)
            else:
                _run_terms(arranged, layout.arrange(result), noise, method, output, along, terms)
    except _core.NotFinite:
        raise _checks.not_finite(data) from None
    return _deliver(result, dtype, request.y, options)


def _run_terms(
    data: Arranged,
    result: Array,
    noise: Noise | Array | float | None,
    method: Method,
    output: Output,
    along: list[Sampling],
    terms: list[tuple[tuple[int, Array | float], ...]],
) -> None:
    noise = _smoothing.estimate(data, output.threads) if noise is None else noise
    plain = Output(output.threads, output.fill, progress=output.progress)
    on_grid = np.empty(data.samples.shape, _checks.result_type(data.samples))
    total = np.zeros(result.shape, on_grid.dtype)
    for term in terms:
        nu = tuple(k for k, _ in term)
        _smoothing.run(data, on_grid, noise, dataclasses.replace(method, nu=nu or None), plain)
        part = on_grid[_coordinates.present(along, result.shape)]
        for axis, (_, factor) in enumerate(term):
            part *= np.reshape(factor, (-1,) + (1,) * (data.d - 1 - axis))
        total += part
    for values, target in zip(_checks.components(total), _checks.components(result), strict=True):
        _engine.store(values, target, output)


def _deliver(result: Array, dtype: np.dtype[Any], given: Any, options: Options) -> Any:
    """The result in the type that was asked for, with the input's mask."""
    if isinstance(given, np.ma.MaskedArray):
        mask = np.isnan(result) & given.mask if options.fill else np.ma.getmask(given).copy()
        if options.nu is None and mask.any():
            with np.errstate(invalid="ignore", over="ignore"):
                np.copyto(result, given.data, casting="unsafe", where=mask)
        result = np.ma.MaskedArray(result, mask)
        if dtype.kind == "f":
            result.fill_value = given.fill_value
    if options.out is None:
        return result if result.dtype == dtype else result.astype(dtype)
    if not np.may_share_memory(result, options.out):
        options.out[...] = result
    return options.out
