"""Pictures of an estimate, of its coefficients and of a study. These need matplotlib."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from besovfit._api.fit import fit
from besovfit._data import passes
from besovfit._data.arrays import Array
from besovfit._data.gaps import as_samples
from besovfit._estimate import Estimate
from besovfit._fit.backend import InMemory
from besovfit._fit.differences import Differences
from besovfit._fit.gaps import completed
from besovfit._fit.model import Besov
from besovfit._fit.piecewise import Piecewise
from besovfit._fit.rates import minimax_rate
from besovfit.theory._risk import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# More than a screen can tell apart: points along a curve, and coefficients on a level.
CURVE_POINTS = 8192
LEVEL_POINTS = 2000


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    return plt.subplots(layout="constrained")[1]


def _samples(f: Estimate, y: ArrayLike) -> Array:
    data = as_samples(y)
    if data.shape != f.shape:
        raise ValueError(f"y has shape {data.shape}, but f was fitted to shape {f.shape}")
    return data


def _unshrunk(f: Estimate, data: Array) -> Estimate:
    """The estimate of the same kind that drops nothing."""
    record = f._record
    if isinstance(record.function, Piecewise) and f.model is None:  # stored by release 0.1
        backend, zeros = InMemory(1), [0.0] * len(f.thresholds)
        if passes.scan(data).gaps:
            data = completed(data, 0, f.order, backend)
        differences = Differences(np.asarray(data), f.order, backend)
        function = Piecewise(differences.tree, differences.keep(zeros))
        return Estimate(record._replace(function=function))
    spacing = [
        ruler.coordinates() if ruler.is_closed or ruler.sites is not None else 1
        for ruler in record.rulers
    ]
    periodic = [a for a, ruler in enumerate(record.rulers) if ruler.is_periodic]
    return fit(
        data, 0, model=f.model, order=f.order, spacing=dict(enumerate(spacing)), periodic=periodic
    )


def _strokes(ax: "Axes", x: Array, y: Array, **style: object) -> None:
    """Rows of points as one broken line, which is far quicker than an artist for each."""
    gap = np.full((len(x), 1), np.nan)
    ax.plot(np.hstack([x, gap]).ravel(), np.hstack([y, gap]).ravel(), **style)  # type: ignore[arg-type]


def _curve(ax: "Axes", f: Estimate, data: Array | None) -> None:
    if data is not None:
        every = len(data) // (4 * CURVE_POINTS) + 1
        sites = f._record.rulers[0].coordinates()
        ax.plot(sites[::every], data.real[::every], ".", color="0.75", ms=2, label="data")
    cells = f.cells()[:, 0]
    inside = np.linspace(cells.min(), cells.max(), CURVE_POINTS)
    # With a point just inside either end of each cell, so that jumps are drawn upright.
    x = np.union1d(inside, cells @ [[1 - 1e-6, 1e-6], [1e-6, 1 - 1e-6]])
    ax.plot(x, f(x).real, linewidth=1.2, label="estimate")
    edges = np.unique(cells)[:, None].repeat(2, axis=1)
    heights = np.broadcast_to([0, 0.05], edges.shape)
    rug = ax.get_xaxis_transform()
    _strokes(ax, edges, heights, transform=rug, color="C1", linewidth=0.5, label="partition")


def _image(ax: "Axes", f: Estimate, data: Array | None) -> None:
    rulers, cells = f._record.rulers, f.cells()
    middle = [n // 2 for n in f.shape[:-2]]
    for axis, index in enumerate(middle):
        # Just inside the cell that has the middle of the even grid.
        ruler, count = rulers[axis], f.shape[axis]
        steps = np.arange(count) if (even := ruler.evenly(count)) is None else even
        inside = ruler.coordinates(np.array(min(steps[index] + 1e-6, ruler.extent - 1e-6)))
        cells = cells[(cells[:, axis, 0] <= inside) & (inside <= cells[:, axis, 1])]
    values = f.grid(f.shape)[*middle].real
    scale = values if data is None else data[*middle].real
    low, high = np.nanpercentile(scale, (0, 100) if data is None else (0.5, 99.5))
    (top, bottom), (left, right) = (
        r.coordinates(np.array([r.start, r.extent])) for r in rulers[-2:]
    )
    aspect = abs(rulers[-1].step / rulers[-2].step)  # square samples
    ax.imshow(
        values, cmap="gray", vmin=low, vmax=high, extent=(left, right, bottom, top), aspect=aspect
    )
    # Two sides of each cell: its neighbours and the frame supply the others.
    x, y = cells[:, -1][:, [0, 0, 1]], cells[:, -2][:, [1, 0, 0]]
    # Lines thin with the cells' mean side, so that they never hide the image.
    width = float(np.clip(15 / np.sqrt(len(cells)), 0.15, 0.7))
    _strokes(ax, x, y, color="C1", linewidth=width, scalex=False, scaley=False, label="partition")


def plot_estimate(f: Estimate, y: ArrayLike | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw an estimate with its partition, and return the Axes.

    One axis gives a curve over the samples `y`, with a tick at each cell's edge. Two give an
    image under the cells' outlines, on the grey scale of `y`. More give the image of the last two
    axes, at the middle of the others. Of complex values the real part is drawn.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> y = np.repeat([0.0, 1.0], [300, 700])
    >>> [line.get_label() for line in bf.theory.plot_estimate(bf.fit(y, 0.1), y).lines]
    ['data', 'estimate', 'partition']
    """
    if not isinstance(f, Estimate):
        raise TypeError(f"f must come from fit, not be a {type(f).__name__}")
    data = None if y is None else _samples(f, y)
    ax = _axes(ax)
    (_curve if len(f.shape) == 1 else _image)(ax, f, data)
    return ax


def plot_coefficients(f: Estimate, y: ArrayLike, ax: "Axes | None" = None) -> "Axes":
    """Draw the sizes of the differences (65) of `y` by level, against the thresholds of `f`.

    Within a level they run in the order of their cells. A crowded level shows its largest and an
    even selection of the rest. Without a model the thresholds apply to the B-splines of the
    denoised values, so noise above the line is dropped, and a kept B-spline has small terms too.

    Examples
    --------
    >>> import numpy as np, besovfit as bf
    >>> y = np.random.default_rng(0).standard_normal(1024).cumsum()
    >>> bf.theory.plot_coefficients(bf.fit(y, 3, model=bf.Besov(0.6, 2)), y).get_xlabel()
    'level'
    """
    unshrunk = _unshrunk(f, _samples(f, y))
    ax = _axes(ax)
    points = []
    for level in range(min(len(f.thresholds), len(unshrunk.thresholds))):
        sizes, kept = np.abs(unshrunk.coefficients(level)).ravel(), f.coefficients(level).ravel()
        even = np.arange(0, sizes.size, sizes.size // LEVEL_POINTS + 1)
        shown = np.union1d(even, np.argsort(sizes)[-LEVEL_POINTS // 10 :])
        shown = shown[sizes[shown] > 0]
        is_kept = kept[shown * kept.size // sizes.size] != 0  # uneven knots may differ by a few
        points.append([level - 0.4 + 0.8 * (shown + 0.5) / sizes.size, sizes[shown], is_kept])
    x, sizes, kept = np.hstack(points)
    ax.plot(x[kept == 0], sizes[kept == 0], ".", color="0.7", ms=2, label="dropped")
    ax.plot(x[kept == 1], sizes[kept == 1], ".", color="C0", ms=3, label="kept")
    # The thresholds (105) soon leave the coefficients far below, and the picture stays with those.
    active = np.flatnonzero((f.thresholds > 0) & (f.thresholds < 100 * sizes.max(initial=0)))
    ax.hlines(f.thresholds[active], active - 0.5, active + 0.5, color="C3", label="threshold")
    ax.set(xlabel="level", ylabel="size of coefficient", yscale="log")
    ax.locator_params(axis="x", integer=True)
    ax.legend(loc="lower left")
    return ax


def plot_risk(
    study: Study, model: Besov | None = None, ax: "Axes | None" = None, *, label: str | None = None
) -> "Axes":
    """Draw a study's risk with two standard errors, over the dashed `minimax_rate` of `model`.

    There is one curve for each row of the study, against m if that varies along the row and
    against sigma if not. The rate has no constant: compare slopes and bends, not heights.

    Examples
    --------
    >>> import besovfit as bf
    >>> model = bf.Besov(1, 2)
    >>> study = bf.theory.risk(bf.denoise, model, [256, 1024], 0.1, d=1)
    >>> bf.theory.plot_risk(study, model).get_xlabel()
    'm'
    """
    ax = _axes(ax)
    arrays = np.atleast_1d(study.m, study.sigma, study.mean, study.stderr)
    counts, sigmas, means, errors = (array.reshape(-1, array.shape[-1]) for array in arrays)
    over_m = bool(np.ptp(counts, axis=1).any())
    for m, sigma, mean, error in zip(counts, sigmas, means, errors, strict=True):
        x, fixed = (m, f"sigma = {sigma[0]:.3g}") if over_m else (sigma, f"m = {m[0]:,.0f}")
        name = ", ".join(filter(None, [label, fixed if len(counts) > 1 else None]))
        curve = ax.errorbar(x, mean, 2 * error, marker="o", ms=3, label=name or "risk").lines[0]
        if model is not None:
            rate = minimax_rate(m, sigma, model, d=study.d, q=study.q)
            ax.plot(x, rate, "--", color=curve.get_color(), linewidth=1)
    ax.set(xscale="log", yscale="log", xlabel="m" if over_m else "sigma")
    if over_m:
        ax.set_xscale("log", base=2)
    elif 0 in sigmas:
        ax.set_xscale("symlog", linthresh=np.min(sigmas, where=sigmas > 0, initial=1))
        ax.set_xlim(left=0)
    ax.set_ylabel(f"risk in $L_{{{study.q:g}}}$".replace("inf", r"\infty"))
    ax.legend()
    return ax
