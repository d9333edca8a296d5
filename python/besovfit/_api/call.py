"""One call of `denoise` or `derivative`: from its arguments, checked, to the pipeline's types."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from besovfit._api.blind import smoother
from besovfit._data import checks, output
from besovfit._data.arrays import Array, Shape, is_lazy
from besovfit._data.output import Clip, Output, clip_limits
from besovfit._data.passes import Finishing
from besovfit._data.request import Request
from besovfit._data.samples import Samples
from besovfit._data.workers import Progress, thread_count
from besovfit._denoise import pipeline
from besovfit._denoise.plan import OUTLIERS, Plan
from besovfit._denoise.rules import EFFORTS
from besovfit._noise.stated import as_noise


class Options(NamedTuple):
    """The arguments that labels have no say in. The others are the `Request`."""

    effort: str
    strength: float
    outliers: str
    order: int | None
    fill: bool
    clip: Clip
    dtype: DTypeLike | None
    out: Array | None
    threads: int | None
    progress: Progress


def run(request: Request, options: Options) -> Array:
    threads = thread_count(options.threads)
    samples = Samples.of(request, threads)
    if is_lazy(samples.values) and (options.out is not None or options.progress):
        raise ValueError(
            "out and progress do not apply to a Dask array, whose result is lazy: "
            "use its store method, and Dask's own progress bar"
        )
    plan = plan_of(samples, options, request.nu)
    noise = as_noise(request.sigma, samples, threads)
    if plan.strength == 0:
        noise = as_noise(0.0, samples, threads)
    dtype = output.result_type(samples, options.dtype, options.out)
    finishing = Finishing(bool(options.fill), 1.0, *clip_limits(options.clip, samples.values))
    wanted = Output(dtype, finishing, options.out, request.y, request.nu is not None)
    smooth = smoother(samples)
    return pipeline.run(samples, noise, plan, wanted, smooth, threads, options.progress)


def plan_of(samples: Samples, options: Options, nu: object) -> Plan:
    effort, order = checks.choice(options.effort, "effort", EFFORTS), options.order
    outliers = checks.choice(options.outliers, "outliers", OUTLIERS)
    strength = checks.strength(options.strength)
    order = None if order is None else checks.integer(order, "order", 1, checks.MAX_ORDER)
    orders = () if nu is None else _derivative_orders(nu, samples, order)
    return Plan(samples.shape, effort, order, orders if any(orders) else None, outliers, strength)


def _derivative_orders(nu: object, samples: Samples, order: int | None) -> Shape:
    """One for each smoothed axis."""
    layout = samples.layout
    d = len(layout.smoothed)
    if isinstance(nu, int | np.integer):
        checks.derivative_orders(nu, d)  # one number is no order along each of several axes
    orders = checks.derivative_orders(layout.per_smoothed_axis(nu, "nu", 0), d)
    if (order or checks.MAX_ORDER) <= sum(orders):
        raise ValueError(
            f"order must be above the derivative's, which is {sum(orders)}, and at most "
            f"{checks.MAX_ORDER}" + (f"; it is {order}" if order else "")
        )
    for axis, k in zip(layout.smoothed, orders, strict=True):
        if (length := layout.shape[axis]) <= k:
            raise ValueError(
                f"nu is {k} along axis {axis}, which needs more than its {length} samples"
            )
    for axis, k, along in zip(layout.smoothed, orders, samples.samplings, strict=False):
        if along.has_repeats and (count := along.period(0)) <= k:
            raise ValueError(
                f"nu is {k} along axis {axis}, which has only {count} distinct coordinates"
            )
    return orders
