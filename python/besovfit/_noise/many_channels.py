"""The blind estimate for many channels, in time and memory that are linear in their number.

Each channel is regressed on the others of a bounded group, which takes out the texture that they
share (residuals.py). One instrument has one law, field and correlation, so those are fitted to
what is left of some channels, and only a level to each (pooled.py). A channel whose residual still
looks like a scene is judged by itself, as any item is.
"""

import math
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array, Shape, item_of
from besovfit._noise import blind, leaves, pooled, residuals, tables
from besovfit._noise.between_channels import SURE_ODDS
from besovfit._noise.blind import Estimated
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.leaves import COARSE, DETAILS, FINE, SIZE, Leaves
from besovfit._noise.magnitudes import NEGLIGIBLE
from besovfit._noise.model import Noise, unchecked
from besovfit._noise.pooled import Energies, Law, Levels
from besovfit._noise.residuals import Grouping
from besovfit._noise.stack import AT_ONCE, Stack

# A fifth of each channel is measured, within bounds that give its level to 2.5% and to 0.9%.
MEASURED_SHARE, FEWEST_LEAVES, MOST_LEAVES = 1 / 5, 64, 512
FEWEST_SAMPLES = 128  # of a channel; a shorter one has too few details for a group
# What the law rests on, and the field and the correlation.
LAW_CHANNELS, POOLED_LEAVES, WINDOW_CHANNELS, WINDOW_LEAVES = 48, 2**13, 6, 256
# Coarse details over fine ones. Noise has the first if neighbours are correlated by about 0.05.
# From the second to the third, signal is in the fine details too, and only quiet leaves count.
COLOURED, TEXTURED = 1.15, (1.2, 1.8)
# Channels share nothing if they have less than this many components in common.
LEAST_RANK = 0.5
# A residual with less than this share of quiet leaves is a scene; noise has 87%. Where channels
# share nothing, the verdict on each alone is as good, and is sought sooner. So many leaves of the
# usual channel are counted with each, lest a short one be a scene by chance.
LEAST_QUIET, FEW_LEAVES = {True: 0.5, False: 0.75}, 16
MANY_SCENES = {True: 1 / 2, False: 1 / 8}  # of the channels
# Of the coarse details, by the correlated noise that a residual is taken for.
ACCOUNTED = 0.7
# The variance of a grain over that of its coarse details: 2 after a Gaussian blur of one sample,
# and 5 after one and a half.
SHORT_RANGE = 3


def estimate(excerpt: Excerpt, threads: int, colour_odds: float) -> Estimated:
    """Of each member of the batch by itself."""
    magnitudes = [part.magnitudes(threads) for part in excerpt.real_parts()]
    batch, noises = excerpt.items[:-1], []
    for index in np.ndindex(batch):
        ranges = [item_of(each, index)["range"] for each in magnitudes]
        noise = _of_one(excerpt[index], ranges, threads, colour_odds)
        noises.append(((*index, slice(None)), noise))
    return Estimated(tables.stacked(noises, excerpt.items) if batch else noises[0][1], magnitudes)


class _Variation(NamedTuple):
    law: Law
    field: Array | None  # a factor on the variance

    def at(self, stack: Stack, grid: Leaves, means: Array, channels: Array | slice) -> Array:
        """The variance of each leaf, up to its channel's level."""
        result = np.ones(means.shape, np.float32)
        if self.law.slope:
            result[...] = self.law.at(stack.signal(means, channels))
        if self.field is not None:
            cells = pooled.cells_of(grid.centres, self.field.shape)
            result *= np.tile(self.field.ravel()[cells], len(stack.parts))
        return result


def _evenly(indices: Array, most: int) -> Array:
    count = min(len(indices), most)
    return np.asarray(indices[(2 * np.arange(count) + 1) * len(indices) // max(2 * count, 1)])


def _variation(stack: Stack, grid: Leaves, energies: Energies, shares: Array) -> _Variation:
    live = np.flatnonzero(pooled.dot(energies.fine, energies.seen) > 0)
    if not live.size:
        return _Variation(Law(), None)
    chosen = _evenly(live, max(POOLED_LEAVES // energies.fine.shape[1], LAW_CHANNELS))
    some, few = energies.of(chosen), _evenly(np.arange(len(chosen)), LAW_CHANNELS)
    some = pooled.without_colour(some)
    counts = pooled.cell_counts(grid.centres, min(energies.fine.size, POOLED_LEAVES))
    cells = np.tile(pooled.cells_of(grid.centres, counts), len(stack.parts))

    def law_under(field: Array | None) -> Law:
        if not stack.is_real:  # the noise of complex data does not follow a part's value
            return Law()
        coarse, fine, means, seen = some.of(few)
        factors = 1 if field is None else field.ravel()[cells]
        signal = stack.signal(means, chosen[few])
        return pooled.fit_law(Energies(coarse / factors, fine / factors, signal, seen))

    def field_under(law: Law) -> Array | None:
        expected = _Variation(law, None).at(stack, grid, some.means, chosen)
        field = pooled.fit_field(some, expected, cells, pooled.middle(shares[chosen]))
        return None if field is None else field.reshape(counts)

    law = law_under(None)
    field = field_under(law)
    # A scene that is bright where the field is loud has a law by chance. That explains little of
    # the field, and nothing is left of it within the cells.
    alone = field_under(Law()) if law.slope and field is not None else None
    if alone is not None and field is not None and 2 * np.log(field).std() > np.log(alone).std():
        law = law_under(field) if law_under(alone).slope else Law()
        field = field_under(law)
    return _Variation(law.extended(stack.ends), field)


def _levels(
    stack: Stack, grid: Leaves, energies: Energies, variation: _Variation, colour: float
) -> Levels:
    parts, step = [], max(stack.at_once // 4 // energies.fine.shape[1], 1)
    for first in range(0, stack.count, step):
        run = slice(first, first + step)
        expected = variation.at(stack, grid, energies.means[run], run)
        parts.append(pooled.measure_levels(energies.of(run), expected, colour))
    return Levels._make(np.concatenate(parts, axis=1, dtype=float))


def _excess(levels: Levels) -> Array:
    """The coarse details over the fine ones."""
    return np.asarray((DETAILS * pooled.ratio(levels.overall, levels.fine) - FINE) / COARSE)


def _settled(levels: Levels, doubts: Array, factors: Array) -> Array:
    """Each channel's factor on the variance. What channels agree on within chance is pooled. The
    `doubts` are factors on the levels' errors."""
    result, live = np.zeros(len(factors)), (levels.fine > 0) & (levels.quiet > 0)
    overall, fine, error, quiet, _ = (each[live] for each in levels)
    # The scatter of a few leaves is itself uncertain, so none is believed to be below the usual.
    error = np.maximum(error, pooled.middle(error))
    # The fine details have the least signal, and all together the least error.
    to_fine = pooled.towards_each_other(np.log(fine / overall), error * COARSE / FINE)
    to_quiet = pooled.towards_each_other(np.log(quiet / fine), error)
    textured = np.interp((DETAILS * np.exp(-to_fine) - FINE) / COARSE, TEXTURED, [0, 1])
    units = 2 * np.log(factors[live])
    logs = np.log(overall) + to_fine + textured * np.minimum(to_quiet, 0) - units
    result[live] = np.exp(pooled.towards_each_other(logs, error * doubts[live]) + units)
    return result


def _in_a_window(
    stack: Stack, grid: Leaves, grouping: Grouping, variation: _Variation, variances: Array
) -> tuple[Array, bool]:
    """Residuals of a few channels over adjoining leaves, as items, in units of these variances.
    Also whether most of the channels' variance is shared."""
    window = leaves.grid(grid.shape, grid.sides, WINDOW_LEAVES, adjoining=True)
    run = stack.middle(grouping.size)
    wanted = _evenly(np.flatnonzero(variances[run] > 0), WINDOW_CHANNELS)
    samples, means, left = residuals.in_window(stack, window, grouping, wanted)
    channels = run.start + wanted
    samples /= np.sqrt(variation.at(stack, window, means, channels) * variances[channels, None])[
        :, None
    ]
    return window.side_by_side(samples[..., : len(window)]), pooled.middle(left) < 1 / 2


def _correlated(
    items: Array, is_shared: bool, grid: Leaves, colour: float, odds: float
) -> Noise | None:
    """What the usual estimate takes most of them for, if that is correlated noise which accounts
    for their coarse details. It errs on the high side, and their own size is a bound."""
    if np.isnan(items).all():
        return None
    size = float(np.nanstd(items, dtype=float))
    # Alone, a grain with no signal above it may be a scene. Beside a shared signal it is noise.
    if is_shared and colour > COLOURED and size**2 < SHORT_RANGE * colour:
        odds = max(odds, SURE_ODDS)
    excerpt = Excerpt(items.shape[1:], items)
    verdicts = blind.of_each_item(excerpt, 1, odds, blind.MIXTURE).noise
    if verdicts.correlation is None:
        return None
    is_correlated = verdicts.correlation.reshape(len(items), -1)[:, 1:].any(axis=1)
    if 2 * is_correlated.sum() < len(items):
        return None
    sigma = pooled.middle(verdicts.sigma[is_correlated])
    lags = verdicts.correlation[is_correlated].mean(axis=0)
    if sigma**2 * grid.coarse_variance(lags) < ACCOUNTED * colour:
        return None
    return unchecked(sigma=min(sigma, size), correlation=lags)


def _as_noise(
    stack: Stack, energies: Energies, variation: _Variation, variances: Array, lags: Array | None
) -> Noise:
    (base, square, slope, offset), field = variation
    size = np.sqrt(variances) / stack.factors
    values = {"sigma": size * math.sqrt(base)}
    if slope:
        per_signal = size * stack.unit * slope
        mean = pooled.ratio(pooled.dot(energies.means, energies.seen), energies.seen.sum(axis=1))
        values["gain"] = size * per_signal
        values["speckle"] = np.abs(per_signal) * math.sqrt(square)
        values["offset"] = np.where(size > 0, offset / stack.unit, 0)
        values["typical_signal"] = (mean + stack.centres) / stack.factors
    for name, table in ("correlation", lags), ("field", None if field is None else np.sqrt(field)):
        if table is not None:
            values[name] = np.broadcast_to(table, (stack.count, *table.shape))
    return unchecked(**values, flat=stack.flat())


def _together(stack: Stack, grid: Leaves, odds: float) -> tuple[Noise, Array]:
    """With the most that each channel's typical noise can be, if it needs a verdict of its own:
    infinity if nothing is known, and otherwise NaN."""
    grouping, rank = residuals.grouped(stack, grid)
    energies, shares = residuals.energies_of(stack, grid, grouping)
    variation = _variation(stack, grid, energies, shares)
    levels, lags = _levels(stack, grid, energies, variation, 1), None
    # The more of a residual came from other channels, the less sure is what remains. The fit also
    # uses up terms, and the more so as the shares rest on it too.
    seen = energies.seen.sum(axis=1)
    used = np.minimum(grouping.size / (DETAILS * np.maximum(seen, 1)), 1 / 2)
    doubts = (shares * (1 - used)) ** -2
    variances = _settled(levels, doubts, stack.factors)
    colour = pooled.middle(_excess(levels)[levels.fine > 0]) or 1
    # Leaves show no correlation along an axis that they do not span.
    is_unseen = any(n > 1 and side == 1 for n, side in zip(grid.shape, grid.sides, strict=True))
    is_coloured = is_unseen or odds == blind.CORRELATED or not 1 / COLOURED < colour < COLOURED
    if is_coloured and odds > blind.WHITE:
        of_colour = _levels(stack, grid, energies, variation, colour)
        in_fine = _settled(of_colour, doubts, stack.factors)
        items, is_shared = _in_a_window(stack, grid, grouping, variation, in_fine)
        if (found := _correlated(items, is_shared, grid, colour, odds)) is not None:
            levels, variances, lags = of_colour, in_fine * found.sigma**2, found.correlation
    noise = _as_noise(stack, energies, variation, variances, lags)
    typical = noise.sigma if noise.typical_signal is None else noise.std(noise.typical_signal)
    do_share = rank > LEAST_RANK
    is_scene = _scenes(levels, seen, do_share) & (typical * stack.factors > NEGLIGIBLE)
    most = typical * np.sqrt(np.maximum(pooled.ratio(levels.fine, variances), 1))
    bounds = np.where(is_scene, most if do_share else math.inf, math.nan)
    return noise, np.where(seen > 0, bounds, math.inf)


def _scenes(levels: Levels, seen: Array, do_share: bool) -> Array:
    """Whether each residual is one, by its coarse details; or a tone, by their lack. If many are,
    all are."""
    is_live = levels.fine > 0
    usual = pooled.middle(levels.quiet_share[is_live])
    quiet_share = (seen * levels.quiet_share + FEW_LEAVES * usual) / (seen + FEW_LEAVES)
    chance = 4 * np.sqrt((2 / COARSE + 2 / FINE) / np.maximum(seen, 1))
    is_tone = _excess(levels) < np.exp(-chance) / TEXTURED[1]
    found = is_live & (is_tone | (quiet_share < LEAST_QUIET[do_share]))
    return np.asarray(found if found.sum() <= MANY_SCENES[do_share] * is_live.sum() else is_live)


def _grid(shape: Shape) -> Leaves | None:
    sides, size = leaves.sides_of(shape), math.prod(shape)
    if sides is None or size < FEWEST_SAMPLES:
        return None
    most = min(max(int(size * MEASURED_SHARE) // SIZE, FEWEST_LEAVES), MOST_LEAVES)
    return leaves.grid(shape, sides, most, adjoining=False)


def by_regression(excerpt: Excerpt, ranges: list[Array], odds: float) -> Noise | None:
    """For the channels of one item. None unless they leave only noise of each other."""
    if (grid := _grid(excerpt.shape)) is None:
        return None
    noise, bounds = _together(Stack(excerpt, ranges), grid, odds)
    is_explained = np.isnan(bounds) | (np.isinf(bounds) & (noise.sigma == 0))  # or never observed
    return noise if is_explained.mean() >= 1 - MANY_SCENES[False] else None


def _of_one(excerpt: Excerpt, ranges: list[Array], threads: int, odds: float) -> Noise:
    if (grid := _grid(excerpt.shape)) is None:
        return blind.of_each_item(excerpt, threads, odds).noise
    noise, bounds = _together(Stack(excerpt, ranges), grid, odds)
    is_asked, step = ~np.isnan(bounds), max(16 * AT_ONCE // math.prod(excerpt.shape), threads)
    parts: list[tuple[tables.Places, Noise]] = []
    for first in range(0, len(bounds), step):
        if (asked := first + np.flatnonzero(is_asked[first : first + step])).size:
            run = slice(asked[0], asked[-1] + 1)
            own, magnitudes = blind.of_each_item(excerpt[(run,)], threads, odds)
            holds = np.flatnonzero(magnitudes[0]["noise"] < bounds[run])
            parts += [((run.start + holds,), own[holds])] if holds.size else []
    return tables.stacked([((slice(None),), noise), *parts], noise.shape) if parts else noise
