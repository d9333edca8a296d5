"""Finding the column by which a long table holds several series, such as stations or firms."""

import sys
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.coordinates import is_gapless
from besovfit._data.labels import abscissa, names, runs
from besovfit._data.labels.row_keys import FEWEST_ROWS, Key, is_entity

# Two interleaved series share their x at half the places where the key changes; more, at more.
LEAST_STALLED = 0.4
# Levels are compared over this many rows either side, if the series run that long.
WINDOW = 8
# A key that may have been derived from the values must part them by this ratio of mean squares.
# Splitting pure noise at its median gives 4.5.
CLEAR_RATIO = 9


def _only_rises(clock: Array) -> bool:
    moves = abscissa.steps(clock)
    return bool(moves.any() and (moves >= 0).all())


def _keeps_time_apart(rows: Array, clock: Array, is_in_order: bool) -> bool:
    """Whether the clock stalls or goes back between the series, and advances within each.

    `is_in_order` says that some clock of the table never goes back, as the date beside an hour.
    """
    order = np.argsort(rows, kind="stable")
    within = np.diff(clock[order])[np.diff(rows[order]) == 0]
    within, between = within[~np.isnan(within)], np.diff(clock)[np.diff(rows) != 0]
    direction = np.sign(np.sign(within).sum())
    if not direction:
        return False
    within, between = within * direction, between * direction
    # The hour starts again when a day's label changes, but as often when it does not.
    if is_in_order and 2 * np.count_nonzero(within < 0) >= np.count_nonzero(between <= 0):
        return False
    if (within > 0).mean() >= abscissa.STEADY_SHARE:
        # A logger may write a time twice as it goes on from one long stage to the next.
        stays = np.diff(np.flatnonzero(np.diff(rows, prepend=-2, append=-2)))
        if not (between < 0).any() and np.median(stays) > FEWEST_ROWS:
            return False
        return bool((between <= 0).mean() >= LEAST_STALLED)
    # A coarse clock, such as the year of monthly rows, stalls anywhere. Only going back counts.
    return bool((within >= 0).all() and (between < 0).mean() >= LEAST_STALLED)


def _jumps(rows: Array, values: Array, window: int) -> tuple[Array, Array]:
    """The squared changes of level where the label changes, and where it stays for a while."""
    sums = np.concatenate([[0], np.cumsum(values - values[0])])
    at = np.arange(window, values.size - window + 1)
    squares = (sums[at + window] - 2 * sums[at] + sums[at - window]) ** 2
    stay = np.concatenate([[0], np.cumsum(np.diff(rows) != 0)])
    return squares[stay[at] != stay[at - 1]], squares[stay[at - window] == stay[at + window - 1]]


def _levels_differ(rows: Array, values: Array, least: float) -> bool:
    """Whether the values jump more between series than from row to row within one."""
    seen, order = np.isfinite(values), np.argsort(rows, kind="stable")
    order = order[seen[order]]
    if not order.size:
        return False
    is_blocked = 2 * WINDOW * np.count_nonzero(np.diff(rows)) < rows.size
    values = values / (np.abs(values[seen]).max() or 1)
    for window in (1, WINDOW) if is_blocked else (1,):
        between = _jumps(rows[seen], values[seen], window)[0]
        within = _jumps(rows[order], values[order], window)[1]
        if between.size and within.size >= 4 * window:
            by_chance = runs.by_chance(between.size, within.size / window)
            if between.mean() > max(least, by_chance) * within.mean():
                return True
    return False


def _parts_the_values(key: Key, measured: Sequence[Array], runs_on: bool) -> bool:
    """For a table whose clocks do not tell. `runs_on` says that one advances in every row."""
    if key.is_state():
        return False
    if is_entity(key.name):
        if isinstance(key.labels[0], str) and (key.is_in_blocks() or key.is_in_turn()):
            return True
        least = 1
    elif key.is_in_turn():
        least = 1
    elif key.is_setting():
        return False
    elif key.is_shuffled() or (key.is_in_blocks() and not runs_on):
        least = CLEAR_RATIO
    else:  # the stages of one run, or states that last a while and come back
        return False
    return any(_levels_differ(key.rows, values.real, least) for values in measured)


def _recurring(measured: Sequence[tuple[str, Array]]) -> Iterator[Key]:
    """Numbers that recur, as a station's latitude does."""
    for name, values in measured:
        if np.count_nonzero(values == values[:1]) >= FEWEST_ROWS:
            key = Key.of(name, sys.modules["pandas"].Series(values.real.astype(float)))
            if key.may_group():
                yield key


def _by_clocks(
    keys: list[Key], clocks: Sequence[Array], measured: Sequence[tuple[str, Array]]
) -> Key | None:
    stalling = [clock.astype(float) for clock in clocks if not abscissa.is_steady(clock)]
    runs_on = len(stalling) < len(clocks)
    is_in_order = runs_on or any(map(_only_rises, stalling))
    for key in keys:
        if any(_keeps_time_apart(key.rows, clock, is_in_order) for clock in stalling):
            return key
    for key in _recurring(measured) if stalling and not runs_on else ():
        # A yearly figure in monthly rows has months of its own, but no years.
        has_pattern = key.is_in_blocks() or key.is_in_turn()
        if has_pattern and all(_keeps_time_apart(key.rows, c, is_in_order) for c in stalling):
            return key
    return None


def _disagree(sites: Array, cells: Array, values: Array) -> bool:
    """Whether labels differ at the same x by more than the replicates of one label do."""
    values = runs.scaled(values)
    seen, sums = ~np.isnan(values), []
    for rows in sites[seen], cells[seen]:
        counts = np.bincount(rows)
        means = np.bincount(rows, values[seen]) / np.maximum(counts, 1)
        sums.append((((values[seen] - means[rows]) ** 2).sum(), int(np.count_nonzero(counts))))
    (total, distinct), (within, filled) = sums
    degrees = filled - distinct, int(seen.sum()) - filled
    if min(degrees) < 1:
        return False
    ratio = max(runs.LEAST_RATIO, runs.by_chance(*degrees))
    return bool((total - within) / degrees[0] > ratio * within / degrees[1] + runs.NEGLIGIBLE)


def _by_repeats(keys: list[Key], x: Array, measured: Sequence[tuple[str, Array]]) -> Key | None:
    """The key whose labels share the values of x, in whatever order the rows are."""
    distinct, sites = np.unique(x, return_inverse=True)
    if distinct.size > (1 - LEAST_STALLED / 2) * x.size:
        return None
    for k, key in enumerate((*keys, *_recurring(measured))):
        pairs, cells = np.unique(sites * (len(key.labels) + 1) + key.rows, return_inverse=True)
        if pairs.size < (1 + LEAST_STALLED / 2) * distinct.size:
            continue
        is_once_each = pairs.size >= abscissa.STEADY_SHARE * x.size
        others = (values for name, values in measured if name != key.name)
        if k >= len(keys):  # a rounded measurement recurs too, but fills no panel
            if is_once_each and len(key.labels) * distinct.size <= 2 * x.size:
                return key
            if not (key.is_in_blocks() or key.is_in_turn()):
                continue
        elif is_once_each or is_entity(key.name):
            return key
        elif names.reason(key.name, ()) == "flags":
            continue
        elif isinstance(key.labels[0], str) and not key.is_state():
            return key
        if any(_disagree(sites, cells, values) for values in others):
            return key
    return None


def _merged(keys: list[Key], x: Array, columns: Sequence[Array]) -> Key | None:
    """Records with times of their own that were merged. A state would last a while, and a switch
    would be read by one regular clock."""
    for key in keys:
        may_part = key.is_shuffled() and names.reason(key.name, ()) != "flags"
        if may_part and any(_levels_differ(key.rows, y.real, CLEAR_RATIO) for y in columns):
            return None if is_gapless(np.sort(x[~np.isnan(x)])) else key
    return None


def find(
    keys: Iterable[Key],
    clocks: Sequence[Array],
    measured: Sequence[tuple[str, Array]],
    x: tuple[str, Array] | None,
) -> Key | None:
    """The key that parts the rows into several series, if there is one.

    `clocks` are the table's coordinates as numbers, `measured` its measurements with their names,
    and `x` what they are smoothed against. The clocks are asked first: they tell a firm from the
    region that it is in.
    """
    keys = list(filter(Key.may_group, keys))
    keys.sort(key=lambda key: (not is_entity(key.name), len(key.labels)))
    if key := _by_clocks(keys, clocks, measured):
        return key
    columns, runs_on = [values for _, values in measured], any(map(abscissa.is_steady, clocks))
    if x is not None and not abscissa.is_steady(x[1]):
        # It may itself be a station's number, or the year beside a month.
        itself = [Key.of(x[0], sys.modules["pandas"].Series(x[1]))]
        itself = list(filter(Key.may_group, itself))
        if itself and is_entity(x[0]):
            return itself[0]
        if key := _by_repeats(keys, x[1], measured) or _by_clocks(itself, clocks, ()):
            return key
        runs_on = True
        if (order := runs.order(x[1])) is not None:
            keys = [key._replace(rows=key.rows[order]) for key in keys]
            columns = [values[order] for values in columns]
    found = next((key for key in keys if _parts_the_values(key, columns, runs_on)), None)
    return found or (None if x is None else _merged(keys, x[1], columns))


def in_words(key: Key) -> str:
    labels = [f"{x:.15g}" if isinstance(x, float) else str(x)[:20] for x in key.labels[:3]]
    listed = ", ".join(labels + ["..."] * (len(key.labels) > 3))
    series = f"{len(key.labels)} series, one for each {key.name!r} ({listed})"
    return f"{series}, which must not be smoothed into each other"
