"""Telling codes and counters from measurements, in a table's column of whole numbers.

Noise leaves marks that codes lack: a measurement moves to nearby values, or scatters about a
middle and thins out to either side. The shares below were set on the kinds of column in
tests/integer_columns.py.
"""

import numpy as np

from besovfit._data.arrays import Array

# So many rows are tried before a test that reads them all.
FIRST_LOOK = 16
# A long column whose middle rows show a measurement is not read further.
ROWS_JUDGED_FIRST = 10_000
# Codes recur: on average, each is in at least this many rows.
FEWEST_USES = 3
# More evenly spaced values than this are a scale, even if all are equally common.
MOST_CODES = 24
# A histogram of no more values than this may have a hump by chance.
FEW = 8
NEARLY_ALL = 0.9
# So few values from -1, 0 or 1 are codes in any order. Counts as sparse as this look the same.
MOST_SMALL_CODES = 4
# A column holds its values if no more than this share of them last for a single row.
MOST_BRIEF = 0.2
# A slow signal creeps: it changes at least this often, and this share of its changes are by one.
FEWEST_CREEPS = 6
CREEPING_SHARE = 0.95
# Noise has this share of its rows in humps.
HUMPED_SHARE = 0.6


def is_whole(values: Array) -> bool:
    """Whatever the type: one gap turns a column of integers into floats."""
    if values.dtype.kind != "f":
        return values.dtype.kind in "iu"
    if values.size and values.item(0) % 1 > 0:  # as for nearly every column of measurements
        return False
    parts = values[:FIRST_LOOK], values
    return not any(((part != np.rint(part)) & ~np.isnan(part)).any() for part in parts)


def _is_counter(before: Array, after: Array) -> bool:
    """Whether it goes on by one fixed step, apart from a few lost rows and from fresh starts."""
    moves = after - before
    step = np.sort(moves)[moves.size // 2]
    restarts = (after == (before.min() if step > 0 else before.max())) & (abs(step) == 1)
    regular = (moves == step) | restarts
    return bool(regular.mean() >= NEARLY_ALL and not (moves % step).any())


def _is_cycle(before: Array, after: Array, count: int) -> bool:
    """Whether each value has its own successor, as a multiplexer's channels do."""
    counts = np.sort(np.unique(before * count + after, return_counts=True)[1])[::-1]
    return bool(counts[:count].sum() >= NEARLY_ALL * before.size and counts[:count].min() > 1)


def _moves_nearby(before: Array, after: Array, counts: Array) -> bool:
    """Whether ranks move clearly less far than they would between shuffled rows."""
    shares = counts / counts.sum()
    below = np.cumsum(shares)
    by_chance = 2 * (below * (1 - below)).sum() / (1 - (shares**2).sum())
    # A distance varies by about 0.6 of its mean, so this is three standard errors.
    return bool(np.abs(after - before).mean() < by_chance * min(0.8, 1 - 1.8 / before.size**0.5))


def _thins_out(counts: Array) -> bool:
    """Whether a histogram has one hump, and tails. That of counts may be cut off at zero."""
    peak, size = counts.max(), counts.size
    rims = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    # A valley must be four standard errors deep. The fewer the values, the lower the tails must be.
    has_valley = (rims - counts > 4 * np.sqrt(rims + counts)).any()
    rare = max(peak / 3, min(peak - 1, 3))
    lowest = peak if size > FEW else 0.8 * peak if size > 5 else rare
    return bool(size > 2 and not has_valley and counts[0] <= lowest and counts[-1] <= rare)


def _are_classes(distinct: Array) -> bool:
    """Classes and ratings are numbered from 1, and counts from 0."""
    return bool(distinct[0] == 1 and distinct[-1] <= FEW)


def _scatters(distinct: Array, counts: Array) -> bool:
    """Whether the values fill a scale as noise does, about one level or several."""
    if distinct[0] == 0 and distinct.size > FEW and _scatters(distinct[1:], counts[1:]):
        return True  # besides the zeros of a dry day or an idle machine
    gaps = np.diff(distinct)
    # Clusters part at twice the usual gap. A long scale has few such gaps, or many rare values.
    apart = gaps > 2 * np.sort(gaps)[gaps.size // 4]
    if distinct.size > MOST_CODES and (apart.mean() < 0.25 or (counts == 1).mean() > 0.1):
        return True
    # Each cluster is judged alone, so that a 99 for "no answer" does not hide a rating.
    cuts = np.flatnonzero(apart) + 1
    clusters = zip(np.split(distinct, cuts), np.split(counts, cuts), strict=True)
    humps = [rows for values, rows in clusters if _thins_out(rows) and not _are_classes(values)]
    return bool(sum(map(np.sum, humps)) > HUMPED_SHARE * counts.sum())


def _has_noise(seen: Array, distinct: Array, counts: Array, is_held: bool) -> bool:
    """For values that recur, and follow no fixed order."""
    changes = np.flatnonzero(np.diff(seen))
    by_one = np.abs(np.diff(seen)[changes]) == 1
    if changes.size >= FEWEST_CREEPS and by_one.mean() > CREEPING_SHARE:
        return True
    before, after = np.searchsorted(distinct, (seen[changes], seen[changes + 1]))
    if not is_held:
        return _moves_nearby(before, after, counts) or _scatters(distinct, counts)
    # States are held, but so are the readings of a sensor that is slower than its logger.
    if MOST_CODES < distinct.size < changes.size and _moves_nearby(before, after, counts):
        return True
    readings = np.bincount(after, minlength=distinct.size)
    return bool(FEW < distinct.size < changes.size / 2 and _thins_out(readings))


def _judge(values: Array) -> str | None:
    seen = values[~np.isnan(values)]
    distinct, counts = np.unique(seen, return_counts=True)
    if distinct.size < 2:
        return "constant" if seen.size > 1 else None
    if seen.size > FEW and seen.size == distinct.size == distinct[-1] - distinct[0] + 1:
        return "counter"  # of rows that may since have been sorted
    recur = seen.size >= FEWEST_USES * distinct.size
    if distinct.size == 2 and (recur or distinct.tolist() == [0, 1]):
        return "codes"
    changes = np.flatnonzero(np.diff(seen))
    is_held = bool((np.diff(changes) == 1).sum() <= MOST_BRIEF * changes.size)
    # A counter or a cycle goes on through a gap, so there only adjacent rows are compared.
    steps = np.flatnonzero(np.abs(np.diff(values)) > 0)
    if steps.size > 1 and (is_held or changes.size >= NEARLY_ALL * (seen.size - 1)):
        pairs = values[steps], values[steps + 1]
        if _is_counter(*pairs):
            return "counter"
        ranks = np.searchsorted(distinct, pairs)
        if recur and _is_cycle(ranks[0], ranks[1], distinct.size):
            return "codes"
    if not recur:
        return None
    if distinct.size <= MOST_SMALL_CODES and abs(distinct[0]) <= 1:
        return "codes"
    return None if _has_noise(seen, distinct, counts, is_held) else "codes"


def reason(values: Array) -> str | None:
    """What a column is taken for by its values, or None if it may be a measurement."""
    start = max(values.size - ROWS_JUDGED_FIRST, 0) // 2
    for part in (values[start:-start], values) if start else (values,):
        found = _judge(part.astype(float)) if is_whole(part) and not np.isinf(part).any() else None
        if not found:
            break
    return found
