"""One call of `denoise` or `derivative` on bare values: its checks, coordinates and output."""

import dataclasses
import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from besovfit import _core
from besovfit._data import checks
from besovfit._data import coordinates as _coordinates
from besovfit._data import layout as _layout
from besovfit._data import output as _output
from besovfit._data import progress as _progress
from besovfit._data.arrays import (
    Array,
    all_missing,
    as_samples,
    floating_type,
    is_lazy,
    is_masked,
    is_observed,
    not_finite,
    real_parts,
)
from besovfit._data.coordinates import Sampling
from besovfit._data.labels import Request
from besovfit._data.layout import Layout
from besovfit._data.threads import thread_count
from besovfit._denoise import engine as _engine
from besovfit._denoise import rules as _rules
from besovfit._denoise import transforms as _smoothing
from besovfit._denoise.engine import Method, Output
from besovfit._denoise.transforms import Stated
from besovfit._noise import stated as _sigma
from besovfit._noise.excerpt import Sample
from besovfit._noise.model import Noise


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


def _method(options: Options, layout: Layout, request: Request, shape: tuple[int, ...]) -> Method:
    if not isinstance(options.effort, str) or options.effort not in _rules.EFFORTS:
        raise ValueError(f"effort must be one of {_rules.EFFORTS}, not {options.effort!r}")
    order = (
        None
        if options.order is None
        else checks.integer(options.order, "order", 1, checks.MAX_ORDER)
    )
    if request.nu is None:
        return Method(options.effort, order)
    if isinstance(request.nu, int | np.integer):
        checks.derivative_orders(request.nu, len(layout.smoothed))
    entries = layout.per_smoothed_axis(request.nu, "nu", request.dims, 0)
    nu = checks.derivative_orders(entries, len(entries))
    if (order or checks.MAX_ORDER) <= sum(nu):
        raise ValueError(
            f"order must be above the derivative's, which is {sum(nu)}, and at most "
            f"{checks.MAX_ORDER}" + (f"; it is {order}" if order else "")
        )
    for axis, k in zip(layout.smoothed, nu, strict=True):
        if shape[axis] <= k:
            raise ValueError(
                f"nu is {k} along axis {axis}, which needs more than its {shape[axis]} samples"
            )
    return Method(options.effort, order, nu if any(nu) else None)


def samplings(request: Request, layout: Layout, shape: tuple[int, ...]) -> list[Sampling]:
    spacing = request.spacing
    if spacing is None and not request.coordinates:
        return []
    entries = [None] * len(layout.smoothed)
    if spacing is not None:
        # With one smoothed axis, a list as long as it is its coordinates.
        alone = len(entries) == 1 and np.iterable(spacing) and not isinstance(spacing, dict)
        if (
            alone
            and (len(spacing) > len(shape) or len(spacing) == shape[layout.smoothed[0]] > 1)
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


def arrange(request: Request) -> tuple[Array, Layout, list[Sampling], Array]:
    """The data, and the same on its regular grid with the smoothed axes last."""
    data = as_samples(request.y)
    if not is_lazy(data) and not is_observed(data):
        raise all_missing()
    layout = _layout.resolve(data.shape, request.axes, request.channel_axis, request.dims)
    along = samplings(request, layout, data.shape)
    return data, layout, along, _coordinates.spread(layout.arrange(data), along)


def sample_of(array: Array, d: int) -> Sample:
    if not is_lazy(array):
        return Sample.of(array, d)
    from besovfit._dask import excerpt as _lazy_sample

    return _lazy_sample.sample_of(array, d)


def _stated(request: Request, data: Array, layout: Layout, along: list[Sampling]) -> Stated:
    if request.sigma is None or isinstance(request.sigma, float | int):
        return None if request.sigma is None else checks.noise_level(request.sigma)
    sigma = request.sigma
    if is_lazy(sigma) and not is_lazy(data):
        sigma = cast(Any, sigma).compute()
    noise = _sigma.interpret(sigma, data.shape, layout)
    return noise if isinstance(noise, Noise) else _coordinates.spread(noise, along)


def _stored(values: Array, dtype: np.dtype[Any], output: Output) -> Array:
    if output.fill and dtype.kind in "iu" and np.isnan(values).any():
        raise _output.empty_item(dtype)
    result = np.empty(values.shape, dtype)
    for part, target in zip(real_parts(values), real_parts(result), strict=True):
        _engine.store(part.copy(), target, output)
    return result


def run(request: Request, options: Options) -> Any:
    data, layout, along, on_grid = arrange(request)
    d, lazy = len(layout.smoothed), is_lazy(data)
    if lazy and (options.out is not None or options.progress):
        raise ValueError(
            "out and progress do not apply to a Dask array, whose result is lazy: "
            "use its store method, and Dask's own progress bar"
        )
    method, noise = (
        _method(options, layout, request, data.shape),
        _stated(request, data, layout, along),
    )
    dtype = _output.result_type(options.out, options.dtype, options.fill, data, request.y)
    if _output.may_lose_gaps(data, dtype):
        if lazy and not options.fill:
            checked = request.y.map_blocks(_output.require_no_gaps, dtype, meta=request.y._meta)
            on_grid = _coordinates.spread(layout.arrange(as_samples(checked)), along)
        elif not lazy and options.fill and np.isnan(on_grid).all(tuple(range(-d, 0))).any():
            raise _output.empty_item(dtype)
    # Whether an item of a Dask array is empty shows only in its result, while that is a float.
    checked_last = lazy and options.fill and _output.may_lose_gaps(data, dtype)
    limits = _output.clip_limits(options.clip, data)

    def smooth(method: Method, output: Output, dtype: np.dtype[Any], out: Any = None) -> Array:
        """The result on the grid, with the data's order of axes."""
        if lazy:
            from besovfit._dask import denoise as _lazy

            return layout.restore(
                _lazy.smooth(
                    on_grid,
                    d,
                    layout.has_channels,
                    noise,
                    method,
                    output,
                    _output.writable_type(dtype),
                )
            )
        like = layout.restore(on_grid) if along else data
        several = bool(layout.items) or data.dtype.kind == "c"
        result = _output.target(out, like, noise, dtype, several)
        try:
            _smoothing.run(
                on_grid, d, layout.has_channels, layout.arrange(result), noise, method, output
            )
        except _core.NotFinite:
            raise not_finite(data) from None
        return result

    # Against uneven coordinates a derivative is a sum of derivatives along the grid.
    rules = [s.chain_rule(k) for s, k in zip(along, method.nu or (), strict=False)]
    terms = list(itertools.product(*(rule.items() for rule in rules)))
    with _progress.counting(
        options.progress, len(terms) * on_grid.size * (1 + (data.dtype.kind == "c"))
    ) as advance:
        plain = Output(thread_count(options.threads), bool(options.fill), progress=advance)
        is_even = all(s.places is None and (s.curve is None or not rules) for s in along)
        if is_even and not checked_last:
            scale = float(math.prod(factor for _, factor in terms[0]))
            result = smooth(
                method,
                Output(plain.threads, plain.fill, scale, limits, advance),
                dtype,
                options.out,
            )
        else:
            total: Any = 0
            for term in terms:
                own = dataclasses.replace(method, nu=tuple(k for k, _ in term) or None)
                part = _coordinates.present(
                    layout.arrange(smooth(own, plain, floating_type(data))), along
                )
                for axis, (_, factor) in enumerate(term):
                    part = part * np.reshape(factor, (-1,) + (1,) * (d - 1 - axis)).astype(
                        part.real.dtype
                    )
                total = total + part
            native, total = _output.writable_type(dtype), layout.restore(total)
            store = functools.partial(
                _stored, dtype=native, output=Output(1, plain.fill, clip=limits)
            )
            result = (
                total.rechunk(request.y.chunks).map_blocks(store, meta=total._meta.astype(native))
                if lazy
                else store(total)
            )

    how = dtype, options.fill, request.nu is None
    if lazy and is_masked(request.y):
        return cast(Any, result).map_blocks(
            _output.deliver, request.y, *how, meta=np.ma.empty((0,) * data.ndim, dtype)
        )
    return _output.deliver(result, request.y, *how, options.out)
