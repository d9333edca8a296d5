"""The picture of --report: before, after, residual and the noise, a row for each view."""

import textwrap
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from besovfit._data import files
from besovfit._data.arrays import Array
from besovfit.cli.errors import printable
from besovfit.cli.views import View

# The spread of what was removed is taken in groups of at least so many samples, of like signal.
FEWEST_IN_GROUP, MOST_GROUPS = 50, 16
HEADING_WIDTH = 220  # characters
NOISE_MAP = "noise map (standard deviation)"


def _range(values: Array) -> tuple[float, float]:
    """Without the outer half percent, as a few spikes would set the scale."""
    seen = values[np.isfinite(values)]
    low, high = np.percentile(seen, [0.5, 99.5]) if seen.size else (0, 1)
    return (low, high) if high > low else (low - 1, high + 1)


def _draw_spreads(ax: Axes, view: View) -> None:
    """The noise at each level of the signal, and beside it the spread of what was removed."""
    signal = view.before if view.is_derivative else view.after
    seen = np.isfinite(view.before + signal + view.sigma)
    if not seen.any():
        ax.set_axis_off()
        return
    count = min(max(seen.sum() // FEWEST_IN_GROUP, 1), MOST_GROUPS)
    groups = np.array_split(np.argsort(signal[seen]), count)

    def means(values: Array) -> Array:
        observed = values[seen]
        return np.array([observed[group].mean() for group in groups])

    ax.plot(means(signal), np.sqrt(means(view.sigma**2)), "_-", color="C3", label="noise")
    if not view.is_derivative:
        removed = np.sqrt(means(view.residual**2))
        ax.plot(means(signal), removed, "o", ms=4, label="removed")
    ax.set(xlabel="signal", ylabel="standard deviation", ylim=(0, 1.3 * ax.get_ylim()[1]))
    ax.legend(fontsize=8)


def _mark(axis: Axis, positions: Array) -> None:
    """An image has a pixel for each sample, however they are spaced. Ticks name their positions."""
    axis.set_major_locator(MaxNLocator(5, integer=True))
    axis.set_major_formatter(
        lambda at, _: f"{positions[int(at)]:.5g}" if 0 <= at < len(positions) else ""
    )


def _draw_row(row: SubFigure, view: View) -> None:
    title = view.title + ", from which most was removed" * view.is_most
    heading = printable(f"{title}: {view.noise}" if title else view.noise)
    row.suptitle(textwrap.fill(heading, HEADING_WIDTH, max_lines=3), fontsize=10)
    shared, residual = _range(view.before), view.residual
    has_gaps = view.before.ndim == 2 and bool(np.isnan(view.before).any())
    pictures = [("before" + ", with gaps in yellow" * has_gaps, view.before, shared, "gray")]
    if view.is_derivative:
        pictures.append(("derivative", view.after, _range(view.after), "gray"))
    else:
        reach = max(np.abs(_range(residual)))
        pictures.append(("after", view.after, shared, "gray"))
        pictures.append(("residual", residual, (-reach, reach), "RdBu_r"))
    # From zero, so that a level that hardly changes looks even.
    loudest = np.nanmax(view.sigma, initial=0) or 1
    pictures.append((NOISE_MAP, view.sigma, (0, 1.2 * loudest), "Blues"))
    panels = row.subplots(1, len(pictures) + 1)
    for ax, (name, values, (low, high), colours) in zip(panels, pictures, strict=False):
        if values.ndim == 2:
            palette = matplotlib.colormaps[colours].with_extremes(bad="khaki")
            image = ax.imshow(values, palette, vmin=low, vmax=high, interpolation="nearest")
            row.colorbar(image, ax=ax, shrink=0.7)
            _mark(ax.xaxis, view.x)
            _mark(ax.yaxis, view.rows)
            ax.yaxis.set_inverted(not view.is_upward)
            ax.set_ylabel(printable(view.row_axis))
        else:
            ax.plot(view.x, values, lw=1.5 if name == NOISE_MAP else 0.6)
            ax.locator_params(axis="x", nbins=5)
            if name == "after":
                ax.plot(view.x, view.before, lw=0.6, color="0.8", zorder=1)
                ax.sharey(panels[0])
            elif name == NOISE_MAP:
                ax.set_ylim(low, high)
        ax.set_xlabel(printable(view.axis))
        ax.set_title(name, fontsize=10)
    _draw_spreads(panels[-1], view)


def save(figure: Figure, path: Path) -> None:
    with files.replacing(path) as draft:
        figure.savefig(draft, dpi=110, format=path.suffix[1:].lower())


def draw(path: Path, title: str, views: list[View]) -> None:
    # Names come from users' files: a $ in one is not mathematics.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure((20, 0.4 + 3.8 * len(views)), layout="constrained")
        figure.suptitle(printable(title))
        for row, view in zip(figure.subfigures(len(views), squeeze=False).flat, views, strict=True):
            _draw_row(row, view)
        save(figure, path)
