"""Results as variables under the CF conventions."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.cf import attributes, features
from besovfit._data.labels.cf.attributes import ACTUAL, MARKS, VALID, Step
from besovfit._data.labels.cf.metadata import Attributes
from besovfit._io.source import Field, Result


@dataclass
class Variable(Field):
    units: dict[str, str] = dataclasses.field(default_factory=dict)  # of the steps, by dimension


@dataclass(kw_only=True)
class Feature(Field):
    """One station, profile or trajectory of a ragged array."""

    is_part: ClassVar[bool] = True
    whole: Variable
    axis: int
    samples: Array


def whole(results: list[Result]) -> list[Result]:
    """One result for each variable: the stations of a ragged array are put together again."""
    done = [result for result in results if not isinstance(result.field, Feature)]
    by_name: dict[str, list[tuple[Feature, Result]]] = {}
    for result in results:
        if isinstance(result.field, Feature):
            by_name.setdefault(result.field.whole.name, []).append((result.field, result))
    for pairs in by_name.values():
        (first, result), parts = pairs[0], [np.asarray(result.values) for _, result in pairs]
        samples = [feature.samples for feature, _ in pairs]
        values = features.joined(parts, samples, first.axis, first.whole[...], bool(result.orders))
        if not isinstance(result.values, np.ndarray):  # a streamed run's results are all lazy
            import dask.array

            values = dask.array.from_array(values, name=False)
        done.append(dataclasses.replace(result, field=first.whole, values=values))
    return done


def attributes_of(result: Result, old: Attributes, units: Mapping[str, str]) -> Any:
    """The attributes of a variable that now holds this result, unpacked. A result that is yet to
    be computed has no actual range."""
    field, values = result.field, result.values
    if result.orders:
        steps = [Step(field.dims[a], k, units.get(field.dims[a])) for a, k in result.orders.items()]
        new = attributes.of_derivative(old, field.name, steps)
    else:
        new = attributes.unpacked(old)
        if values.dtype.kind == "f":
            new |= attributes.ranges(old, VALID, field.packing.limits, values.dtype)
        if ACTUAL & {*old} and isinstance(values, np.ndarray):
            new |= attributes.ranges(old, ACTUAL, attributes.extremes(values), values.dtype)
    if values.dtype.kind == "f":
        mark = values.dtype.type(math.nan if result.mark is None else result.mark)
        new |= {key: mark for key in old if key in MARKS}
    return new


def stored_attributes(result: Result) -> Any:
    """Of one of the results that `whole` gives."""
    assert isinstance(result.field, Variable)
    return attributes_of(result, result.field.stored.attrs, result.field.units)


def stored_values(result: Result) -> Any:
    return result.marked() if MARKS & {*result.field.stored.attrs} else result.values
