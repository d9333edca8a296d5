"""The blind estimate of each item's noise, from an excerpt: see cpp/noise/blind.hpp.

The core does a whole batch. Only an item that has too few complete leaves is looked at again here,
between its gaps.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._core import Role
from besovfit._data.arrays import Array, Shape, item_of
from besovfit._data.core_axes import core_axes
from besovfit._noise import between_gaps
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.fields import NUMBERS
from besovfit._noise.judges import judge
from besovfit._noise.magnitudes import usual_only
from besovfit._noise.model import Noise, unchecked
from besovfit._noise.search import Found

WHITE, CORRELATED = -math.inf, math.inf  # as odds of colour
SAMPLES, MIXTURE = Role(), Role(is_mixture=True)


class Estimated(NamedTuple):
    noise: Noise
    magnitudes: list[Array]  # of the real part, and of any imaginary part


class _Findings(NamedTuple):
    """What is found in one real array. The tables are by an item's place in row-major order."""

    records: Array
    correlations: dict[int, Array]
    fields: dict[int, Array]


def of_each_item(
    excerpt: Excerpt, threads: int, colour_odds: Array | float = 0.0, role: Role = SAMPLES
) -> Estimated:
    """`colour_odds` are the log odds, on other evidence, that each item's noise is correlated."""
    real_parts = excerpt.real_parts()
    role = MIXTURE if real_parts[1:] else role
    parts = [_found(part, threads, colour_odds, role) for part in real_parts]
    values: dict[str, Array | None] = {**_numbers(*(part.records for part in parts))}
    if any(part.correlations for part in parts):
        values["correlation"] = _spelt_out(excerpt, [part.correlations for part in parts], 0)
    if any(part.fields for part in parts):
        values["field"] = _spelt_out(excerpt, [part.fields for part in parts], 1)
    noise = unchecked(**values)
    return Estimated(noise, [part.records["magnitudes"] for part in parts])


def _found(excerpt: Excerpt, threads: int, colour_odds: Array | float, role: Role) -> _Findings:
    shape, parts = core_axes(excerpt.shape).shape, excerpt.in_core()
    if is_flattened := not _core.leaf_axes(shape):  # no axis is as long as a leaf
        shape = (1, math.prod(shape))
        parts, colour_odds = [parts[0].reshape(excerpt.items + shape)], WHITE
    records, axes = np.empty(excerpt.items, _core.finding_type), _core.leaf_axes(shape)
    correlations, fields = _core.blind_noise(
        parts,
        shape=shape,
        judge=judge(axes) if axes else None,
        colour_odds=colour_odds,
        role=role,
        findings=records,
        threads=threads,
    )
    excerpt.with_searched_ranges(records)
    if np.count_nonzero(records["lacks_leaves"]):
        _look_between_gaps(excerpt, records, role)
    return _Findings(records, correlations, {} if is_flattened else fields)


def _numbers(records: Array, imaginary: Array | None = None) -> dict[str, Array]:
    """The fields of a Noise that are single numbers, which the parts of complex data share."""
    if imaginary is not None:
        shared = {
            name: np.minimum(records[name], imaginary[name]) for name in ("tails", "rounding")
        }
        return shared | {"sigma": np.hypot(records["sigma"], imaginary["sigma"]) / math.sqrt(2)}
    numbers = {name: records[name] for name in (*NUMBERS, "flat")}
    if np.count_nonzero(numbers["gain"]):
        numbers["typical_signal"] = records["magnitudes"]["signal"].copy()
    return numbers


def plain_tables(items: Shape, shape: Sequence[int], elsewhere: float) -> Array:
    """Tables that say nothing: 1 at the first entry, and `elsewhere` at the others."""
    tables = np.full((*items, *shape), float(elsewhere))
    tables.reshape(-1, math.prod(shape))[:, 0] = 1
    return tables


def _spelt_out(excerpt: Excerpt, parts: list[dict[int, Array]], elsewhere: float) -> Array:
    """The mean of the real parts' tables, as (items..., smoothed...)."""
    axes = core_axes(excerpt.shape)
    size = np.max([*{table.shape for part in parts for table in part.values()}], axis=0).tolist()
    shape = axes.outward(size, 1)
    result = plain_tables((len(parts), math.prod(excerpt.items)), shape, elsewhere)
    for target, part in zip(axes.view(result), parts, strict=True):
        for place, table in part.items():
            target[place, *map(slice, table.shape)] = table
    return np.reshape(result.mean(axis=0) if parts[1:] else result, excerpt.items + shape)


def _look_between_gaps(excerpt: Excerpt, records: Array, role: Role) -> None:
    lacking = records["lacks_leaves"]
    sparse = excerpt.sparse(records) & lacking
    searched = excerpt.searches(sparse) if sparse.any() else {}
    for index in [*searched, *map(tuple, np.argwhere(lacking & ~sparse).tolist())]:
        item = excerpt[index]
        found = searched.get(index) or item.observed_in_blocks()
        _estimate_in_runs(item, found, item_of(records, index), role)


def _estimate_in_runs(item: Excerpt, found: Found, record: Array, role: Role) -> None:
    """Completes the record, whose range stays that of the samples."""
    found = found.only(np.isfinite(usual_only(found.values, record["magnitudes"]["range"])))
    runs = between_gaps.chosen_runs(found)
    if np.unique(runs.indices).size < _core.fewest_for_a_level:
        return
    axes, in_runs = core_axes(item.shape), np.empty((), _core.finding_type)
    axis = axes.inward(range(len(item.shape)), -1).index(runs.along)
    parts = item.in_core(gathered=True)
    parts[0] = between_gaps.straightened(found, runs)
    length, _ = _core.noise_selections(axes.shape)[1 + axis][axis]
    lines = np.moveaxis(parts[1 + axis], axis, -1)
    lines = between_gaps.stand_ins(lines.reshape(-1, length), found, runs).reshape(lines.shape)
    parts[1 + axis] = np.moveaxis(lines, -1, axis)
    _core.blind_noise(
        parts,
        shape=axes.shape,
        runs_along=axis,
        judge=judge(1),
        role=role,
        findings=in_runs,
        threads=1,
    )
    in_runs["magnitudes"]["range"] = record["magnitudes"]["range"]
    record[...] = in_runs
