"""Results as variables under the CF conventions."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.cf import attributes, features
from besovfit._data.labels.cf.attributes import ACTUAL, MARKS, VALID, Step
from besovfit._data.labels.cf.metadata import Attributes
from besovfit._io.source import Field, Result, Values


@dataclass
class VariableField(Field):
    attrs: Attributes = dataclasses.field(default_factory=dict)  # as they are stored
    units: dict[str, str] = dataclasses.field(default_factory=dict)  # of the steps, by dimension


@dataclass(kw_only=True)
class FeatureField(Field):
    """One station, profile or trajectory of a ragged array."""

    is_part: ClassVar[bool] = True
    whole: VariableField
    axis: int
    samples: Array


def whole(results: list[Result]) -> list[Result]:
    """One result for each variable: the stations of a ragged array are put together again."""
    done = [result for result in results if not isinstance(result.field, FeatureField)]
    by_name: dict[str, list[tuple[FeatureField, Result]]] = {}
    for result in results:
        if isinstance(result.field, FeatureField):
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


def attributes_of(result: Result, old: Attributes, units: Mapping[str, str]) -> Attributes:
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


def variable_of(result: Result) -> VariableField:
    """Of one of the results that `whole` gives."""
    assert isinstance(result.field, VariableField)
    return result.field


def stored_attributes(result: Result) -> Attributes:
    return attributes_of(result, variable_of(result).attrs, variable_of(result).units)


def stored_values(result: Result) -> Values:
    return result.marked() if MARKS & {*variable_of(result).attrs} else result.values
