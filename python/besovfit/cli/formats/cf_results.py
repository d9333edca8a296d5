"""Results as variables under the CF conventions."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from besovfit._checks import Array
from besovfit._labels.cf import attributes, features
from besovfit._labels.cf.attributes import ACTUAL, MARKS, VALID, Step
from besovfit._labels.cf.metadata import Attributes
from besovfit.cli.source import Field, Result


@dataclass
class Variable(Field):
    units: dict[str, str] = dataclasses.field(default_factory=dict)  # of the steps, by dimension


@dataclass(kw_only=True)
class Feature(Field):
    """One station, profile or trajectory of a ragged array."""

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
        values = features.joined(parts, samples, first.axis, first.whole[...], bool(result.nu))
        done.append(dataclasses.replace(result, field=first.whole, values=values))
    return done


def attributes_of(result: Result, old: Attributes, units: Mapping[str, str]) -> Any:
    """The attributes of a variable that now holds this result, unpacked. A result that is yet to
    be computed has no actual range."""
    field, values = result.field, result.values
    if result.nu:
        steps = [Step(field.dims[a], k, units.get(field.dims[a])) for a, k in result.nu.items()]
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


def updated(groups: dict[str, Any], results: list[Result]) -> dict[str, Any]:
    """xarray's datasets, with the results in place of their variables."""
    groups = {group: dataset.copy() for group, dataset in groups.items()}
    for result in whole(results):
        group, _, name = result.field.name.rpartition("/")
        old = groups[f"/{group}"].variables[name]
        stale = "dtype", "filters", "serializer"
        encoding = {key: value for key, value in old.encoding.items() if key not in stale}
        new = old.dims, stored_values(result), stored_attributes(result), encoding
        groups[f"/{group}"][name] = new
    for dataset in groups.values():
        for name, variable in list(dataset.variables.items()):
            is_plain = variable.dtype.kind in "iuf" and name not in dataset.coords
            if is_plain and variable.chunks is None and variable.size > 1:
                dataset[name] = variable.chunk(variable.encoding.get("chunks") or "auto")
        for variable in dataset.variables.values():
            if "_FillValue" not in variable.attrs:  # or xarray would add one
                variable.encoding["_FillValue"] = None
    return groups
