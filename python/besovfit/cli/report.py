"""The picture of --report: before, after, residual and the noise model, a row for each array."""

from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from besovfit import Noise
from besovfit._data import files as _files
from besovfit._data.arrays import Array
from besovfit.cli.errors import printable
from besovfit.cli.job import Job
from besovfit.cli.source import Field

MOST_ROWS = 6
# Noise shows only at about one sample to a pixel, so large arrays are cropped, not shrunk.
MOST_SIDE = 512
MOST_POINTS = 5000


class View(NamedTuple):
    title: str
    before: Array
    after: Array
    noise: Noise
    x: Any  # the positions along a line
    axis: str  # the name of the one that runs across
    is_derivative: bool


def _at(after: Any, field: Field, index: tuple[Any, ...]) -> Any:
    """A TIFF that is read back may hold colours as channels, or a series for each position."""
    if after.shape == field.shape:
        return after[index]
    by_name = dict(zip(field.dims, index, strict=True))
    return after[tuple(by_name.get(dim, by_name.get("s", 0)) for dim in after.dims)]


def _views(job: Job, noise: Noise, after: Any) -> list[View]:
    """The middle of the field: a plane or a line of each channel or column."""
    field, (smoothed, channel) = job.field, job.choice
    shown = sorted(sorted(smoothed, key=lambda a: (min(field.shape[a], MOST_SIDE), a))[-2:])
    most = MOST_SIDE if len(shown) == 2 else MOST_POINTS
    index: list[Any] = [n // 2 for n in field.shape]
    if "r" in field.dims and after.ndim < field.ndim:
        index[field.dims.index("r")] = 0  # the first position's series is the one read back
    for axis in shown:
        start = max(field.shape[axis] - most, 0) // 2
        index[axis] = slice(start, start + most)
    items = [a for a in range(field.ndim) if a not in (*smoothed, channel)]
    items += [] if channel is None else [channel]
    row_axis = 1 if field.labels and 1 in items else channel
    rows = range(1 if row_axis is None else min(field.shape[row_axis], MOST_ROWS))
    x = field.coordinates.get(shown[0], range(field.shape[shown[0]]))

    views = []
    for row in (r for r in rows if row_axis is None or r != field.alpha):
        if row_axis is not None:
            index[row_axis] = row
        at = tuple(index)
        place = [f"{field.dims[a]} {i}" for a, i in enumerate(at) if a not in shown]
        title = field.labels[row] if field.labels else ", ".join(filter(None, [field.name, *place]))
        own = noise
        if noise.shape:
            item = [at[a] for a in items[-len(noise.shape) :]]
            item[-1] -= field.alpha is not None and row > field.alpha
            own = noise[tuple(np.minimum(item, np.subtract(noise.shape, 1)))]
        pair = [np.asarray(a).real.astype(np.float64) for a in (field[at], _at(after, field, at))]
        along = None if len(shown) == 2 else x[at[shown[0]]]
        across = field.dims[shown[-1]]
        if any(field.shape[a] > most for a in shown):
            across += " (the middle part)"
        views.append(
            View(title, pair[0], pair[1], own, along, across, bool(job.options.derivative))
        )
    return views


def _range(values: Array) -> tuple[float, float]:
    seen = values[np.isfinite(values)]
    low, high = np.percentile(seen, [0.5, 99.5]) if seen.size else (0, 1)
    return (low, high) if high > low else (low - 1, high + 1)


def _draw_noise(ax: Any, view: View) -> None:
    """The model's curve, and beside it the spread of what was removed at each level."""
    signal = view.before if view.is_derivative else view.after
    levels = np.linspace(*_range(signal), 100)
    ax.plot(levels, view.noise.std(levels), color="C3", label="noise model")
    seen = np.isfinite(view.before - view.after)
    if seen.any() and not view.is_derivative:
        level, removed = view.after[seen], (view.before - view.after)[seen]
        groups = np.array_split(np.argsort(level), min(max(level.size // 50, 1), 16))
        spreads = [np.sqrt(np.mean(removed[group] ** 2)) for group in groups]
        ax.plot([level[group].mean() for group in groups], spreads, "o", ms=4, label="removed")
    ax.set(xlabel="signal", ylabel="standard deviation", ylim=(0, 1.3 * ax.get_ylim()[1]))
    ax.set_title(str(view.noise), fontsize=6)
    ax.legend(fontsize=8)


def _draw_row(panels: Any, view: View) -> None:
    residual = view.before - view.after
    shared = _range(view.before)
    reach = max(np.abs(_range(residual)))
    pictures = [("before", view.before, shared, "gray")]
    if view.is_derivative:
        pictures.append(("derivative", view.after, _range(view.after), "gray"))
        panels[2].set_axis_off()
    else:
        pictures.append(("after", view.after, shared, "gray"))
        pictures.append(("residual", residual, (-reach, reach), "RdBu_r"))
    for ax, (name, values, (low, high), colours) in zip(panels, pictures, strict=False):
        if values.ndim == 2:
            palette = matplotlib.colormaps[colours].with_extremes(bad="khaki")
            image = ax.imshow(values, palette, vmin=low, vmax=high, interpolation="nearest")
            ax.figure.colorbar(image, ax=ax, shrink=0.7)
        else:
            ax.plot(view.x, values, lw=0.6)
            ax.locator_params(axis="x", nbins=5)
            if name == "after":
                ax.sharey(panels[0])
        ax.set_xlabel(printable(view.axis))
        ax.set_title(printable(f"{name}: {view.title}" if view.title else name)[:60], fontsize=10)
    _draw_noise(panels[3], view)


def save(figure: Figure, path: Path) -> None:
    with _files.replacing(path) as draft:
        figure.savefig(draft, dpi=110, format=path.suffix[1:].lower())


def draw(path: Path, title: str, jobs: list[Job], noises: list[Noise], afters: list[Any]) -> None:
    some = list(zip(jobs, noises, afters, strict=True))[:MOST_ROWS]
    views = [view for each in some for view in _views(*each)][:MOST_ROWS]
    # Names come from users' files: a $ in one is not mathematics.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure((18, 0.4 + 3.8 * len(views)), layout="constrained")
        figure.suptitle(printable(title))
        for panels, view in zip(figure.subplots(len(views), 4, squeeze=False), views, strict=True):
            _draw_row(panels, view)
        save(figure, path)
