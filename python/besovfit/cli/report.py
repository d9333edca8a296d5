"""The picture of --report: before, after, residual and the noise model, a row for each array."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from besovfit import Noise
from besovfit._data import files
from besovfit._data.arrays import Array
from besovfit._io.source import Field, Stored
from besovfit.cli.errors import printable
from besovfit.cli.prepared import Outcome

MOST_ROWS = 6
# Noise shows only at about one sample to a pixel, so large arrays are cropped, not shrunk.
MOST_SIDE = 512
MOST_POINTS = 5000
# The spread of what was removed is taken in groups of at least so many samples, of like signal.
FEWEST_IN_GROUP, MOST_GROUPS = 50, 16


class View(NamedTuple):
    title: str
    before: Array
    after: Array
    noise: Noise
    x: Array | range  # the positions along the axis that runs across
    axis: str  # its name
    is_derivative: bool


def _slice_like(after: Stored, field: Field, index: tuple[int | slice, ...]) -> Array:
    """A TIFF that is read back may hold colours as channels, or a series for each position."""
    if after.shape == field.shape:
        return after[index]
    assert isinstance(after, Field)
    by_name = dict(zip(field.dims, index, strict=True))
    return after[tuple(by_name.get(dim, by_name.get("s", 0)) for dim in after.dims)]


def _middle(field: Field, smoothed: Sequence[int]) -> dict[int, slice]:
    """The part that is shown of each of the longest smoothed axes, which are two at most."""
    by_length = sorted(smoothed, key=lambda axis: (min(field.shape[axis], MOST_SIDE), axis))
    most = MOST_SIDE if len(smoothed) > 1 else MOST_POINTS
    starts = {axis: max(field.shape[axis] - most, 0) // 2 for axis in sorted(by_length[-2:])}
    return {axis: slice(start, start + most) for axis, start in starts.items()}


def _noise_at(noise: Noise, field: Field, item: list[int], row: int) -> Noise:
    """`item` is the index along the axes that are not smoothed, with that of the channels last."""
    if not noise.shape:
        return noise
    item = item[-len(noise.shape) :]
    item[-1] -= field.alpha is not None and row > field.alpha  # alpha has no noise
    return noise[tuple(np.minimum(item, np.subtract(noise.shape, 1)))]


def _views(outcome: Outcome, after: Stored) -> Iterator[View]:
    """The middle of the field: a plane or a line of each channel or column."""
    field, (smoothed, channel) = outcome.field, outcome.choice
    shown, place = _middle(field, smoothed), [size // 2 for size in field.shape]
    if "r" in field.dims and len(after.shape) < field.ndim:
        place[field.dims.index("r")] = 0  # the first position's series is the one read back
    items = [axis for axis in range(field.ndim) if axis not in (*smoothed, channel)]
    items += [] if channel is None else [channel]
    row_axis = 1 if field.labels and 1 in items else channel
    last = max(shown)
    positions = field.coordinates.get(last, range(field.shape[last]))[shown[last]]
    is_cropped = any(field.shape[axis] > part.stop - part.start for axis, part in shown.items())
    across = field.dims[last] + " (the middle part)" * is_cropped

    for row in range(1 if row_axis is None else min(field.shape[row_axis], MOST_ROWS)):
        if row_axis is not None:
            if row == field.alpha:
                continue
            place[row_axis] = row
        index = tuple(shown.get(axis, at) for axis, at in enumerate(place))
        where = [f"{field.dims[axis]} {at}" for axis, at in enumerate(place) if axis not in shown]
        title = field.labels[row] if field.labels else ", ".join(filter(None, [field.name, *where]))
        noise = _noise_at(outcome.noise, field, [place[axis] for axis in items], row)
        pair = field[index], _slice_like(after, field, index)
        before, result = (np.asarray(values).real.astype(np.float64) for values in pair)
        yield View(title, before, result, noise, positions, across, outcome.is_derivative)


def _range(values: Array) -> tuple[float, float]:
    """Without the outer half percent, as a few spikes would set the scale."""
    seen = values[np.isfinite(values)]
    low, high = np.percentile(seen, [0.5, 99.5]) if seen.size else (0, 1)
    return (low, high) if high > low else (low - 1, high + 1)


def _draw_noise(ax: Axes, view: View) -> None:
    """The model's curve, and beside it the spread of what was removed at each level."""
    signal = view.before if view.is_derivative else view.after
    levels = np.linspace(*_range(signal), 100)
    ax.plot(levels, view.noise.std(levels), color="C3", label="noise model")
    seen = np.isfinite(view.before - view.after)
    if seen.any() and not view.is_derivative:
        level, removed = view.after[seen], (view.before - view.after)[seen]
        count = min(max(level.size // FEWEST_IN_GROUP, 1), MOST_GROUPS)
        groups = np.array_split(np.argsort(level), count)
        spreads = [np.sqrt(np.mean(removed[group] ** 2)) for group in groups]
        ax.plot([level[group].mean() for group in groups], spreads, "o", ms=4, label="removed")
    ax.set(xlabel="signal", ylabel="standard deviation", ylim=(0, 1.3 * ax.get_ylim()[1]))
    ax.set_title(str(view.noise), fontsize=6)
    ax.legend(fontsize=8)


def _draw_row(panels: Sequence[Axes], view: View) -> None:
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
    with files.replacing(path) as draft:
        figure.savefig(draft, dpi=110, format=path.suffix[1:].lower())


def draw(path: Path, title: str, outcomes: list[Outcome], afters: list[Stored]) -> None:
    some = list(zip(outcomes, afters, strict=True))[:MOST_ROWS]
    views = [view for each in some for view in _views(*each)][:MOST_ROWS]
    # Names come from users' files: a $ in one is not mathematics.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure((18, 0.4 + 3.8 * len(views)), layout="constrained")
        figure.suptitle(printable(title))
        for panels, view in zip(figure.subplots(len(views), 4, squeeze=False), views, strict=True):
            _draw_row(panels, view)
        save(figure, path)
