"""The blind estimate of each item's noise, from an excerpt: see cpp/noise/blind.hpp.

The core does a whole batch. Only a large item whose blocks miss its samples is looked at again,
after a search for them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from besovfit import _core
from besovfit._core import Role
from besovfit._data.arrays import Array, Shape, item_of
from besovfit._data.core_axes import core_axes
from besovfit._noise.excerpt import Excerpt
from besovfit._noise.fields import NUMBERS
from besovfit._noise.judges import judge
from besovfit._noise.model import Noise, unchecked
from besovfit._noise.search import Found

WHITE, CORRELATED = -math.inf, math.inf  # as odds of colour
# What a table that says nothing holds beyond its first entry, which is 1.
NEUTRAL = {"correlation": 0.0, "field": 1.0}
SAMPLES, MIXTURE = Role(), Role(is_mixture=True)


class Estimated(NamedTuple):
    noise: Noise
    magnitudes: list[Array]  # of the real part, and of any imaginary part


class _Findings(NamedTuple):
    """What is found in one real array. The tables are on the core's axes, if any item has one."""

    records: Array
    correlation: Array | None
    field: Array | None


def of_each_item(
    excerpt: Excerpt, threads: int, colour_odds: Array | float = 0.0, role: Role = SAMPLES
) -> Estimated:
    """`colour_odds` are the log odds, on other evidence, that each item's noise is correlated."""
    real_parts = excerpt.real_parts()
    role = MIXTURE if real_parts[1:] else role
    parts = [_found(part, threads, colour_odds, role) for part in real_parts]
    values: dict[str, Array | None] = {**_numbers(*(part.records for part in parts))}
    for name, elsewhere in NEUTRAL.items():
        values[name] = _mean_table(excerpt, [getattr(part, name) for part in parts], elsewhere)
    noise = unchecked(**values)
    return Estimated(noise, [part.records["magnitudes"] for part in parts])


def _found(excerpt: Excerpt, threads: int, colour_odds: Array | float, role: Role) -> _Findings:
    shape, parts = core_axes(excerpt.shape).shape, excerpt.in_core()
    if is_flattened := not _core.leaf_axes(shape):  # no axis is as long as a leaf
        shape = (1, math.prod(shape))
        parts, colour_odds = [parts[0].reshape(excerpt.items + shape)], WHITE
    records, axes = np.empty(excerpt.items, _core.finding_type), _core.leaf_axes(shape)
    correlation, field = _core.blind_noise(
        parts,
        shape=shape,
        judge=judge(axes) if axes else None,
        judge_of_runs=judge(1),
        colour_odds=colour_odds,
        role=role,
        findings=records,
        threads=threads,
    )
    for index, found in excerpt.search_sparse(records).items():
        _estimate_in_runs(excerpt[index], found, item_of(records, index), role)
    return _Findings(records, correlation, None if is_flattened else field)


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


def _mean_table(excerpt: Excerpt, parts: list[Array | None], elsewhere: float) -> Array | None:
    """Of the real parts, as (items..., smoothed...)."""
    if not (tables := [table for table in parts if table is not None]):
        return None
    axes, lead = core_axes(excerpt.shape), len(excerpt.items)
    size = np.max([table.shape[lead:] for table in tables], axis=0).tolist()
    result = plain_tables((len(parts), *excerpt.items), axes.outward(size, 1), elsewhere)
    for target, table in zip(axes.view(result), tables, strict=False):
        target[tuple(map(slice, table.shape))] = table
    return np.asarray(result.mean(axis=0) if parts[1:] else result[0])


def _estimate_in_runs(item: Excerpt, found: Found, record: Array, role: Role) -> None:
    """Completes the record, which has the range of the samples that were found."""
    axes = core_axes(item.shape)
    position = axes.inward(np.unravel_index(found.places, found.shape), 0 * found.places)
    places = np.ravel_multi_index(position, axes.shape)
    order = places.argsort()
    _core.blind_noise(
        item.in_core(),
        shape=axes.shape,
        places=places[order],
        values=found.values[order],
        judge_of_runs=judge(1),
        role=role,
        findings=record,
        threads=1,
    )
