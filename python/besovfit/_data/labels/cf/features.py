"""Dimensions along which neighbours need not be near: stations, meshes and ragged arrays."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from besovfit._data.arrays import Array
from besovfit._data.labels.cf import dimensions, metadata, packing
from besovfit._data.labels.cf.metadata import Attributes, Variable, Variables, described, text

# The attributes by which a mesh (appendix K) or a geometry (7.5) names its parts.
PARTS = re.compile(
    r"(node|edge|face|volume)_coordinates|\w+_connectivity|volume_shape_type"
    r"|(part_)?node_count|interior_ring"
)
_IDENTIFIERS = "timeseries_id", "profile_id", "trajectory_id"


def _kind(dim: Hashable, variables: Variables) -> dimensions.Kind:
    coordinate = variables.get(dim)
    if coordinate is not None and coordinate.dtype.kind in "mM":
        return "time"
    return dimensions.kind(dim, {} if coordinate is None else described(coordinate))


def _is_list(dim: Hashable, variables: Variables) -> bool:
    """By its name, such as "station", or by a coordinate of text where the name says nothing."""
    kind, coordinate = _kind(dim, variables), variables.get(dim)
    if kind != "unknown" or coordinate is None or coordinate.dtype.kind not in "OSTU":
        return kind == "other"
    return isinstance(next(np.asarray(coordinate.values).flat, None), str | bytes)


def _along(dim: Hashable, variables: Variables, kind: str) -> Variable | None:
    """The coordinate of "time" or "depth" that varies along this dimension alone, or None."""
    auxiliary = {w for v in variables.values() for w in text(described(v), "coordinates").split()}
    found = []
    for name, variable in variables.items():
        if tuple(variable.dims) != (dim,):
            continue
        attributes = described(variable)
        if kind == "time":
            fits = _kind(name, variables) == "time"
        else:
            fits = dimensions.is_vertical(attributes) or name in ("z", "depth")
        if fits:
            found.append((("axis" in attributes, name in auxiliary, name == kind), variable))
    return max(found, key=lambda each: each[0])[1] if found else None


def _of_meshes(variables: Variables) -> Iterator[Hashable]:
    for variable in variables.values():
        attributes = described(variable)
        if text(attributes, "cf_role") == "mesh_topology" or "geometry_type" in attributes:
            for key in filter(PARTS.fullmatch, map(str, attributes)):
                for name in text(attributes, key).split():
                    yield from variables[name].dims if name in variables else ()
        on_mesh = {"mesh", "location"} <= {*attributes} or "location_index_set" in attributes
        if on_mesh or text(attributes, "CDI_grid_type") == "unstructured":
            # A variable need not come with its mesh, whose dimension is its last but for these.
            known = "time", "space"
            yield from [dim for dim in variable.dims if _kind(dim, variables) not in known][-1:]


def _of_instances(variables: Variables, feature_type: str) -> Iterator[Hashable]:
    """The dimensions that count stations, profiles, trajectories or points (9.2)."""
    for variable in variables.values():
        attributes = described(variable)
        if "instance_dimension" in attributes:
            yield text(attributes, "instance_dimension")
        if not variable.dims:
            continue
        dim = variable.dims[0]
        lists = "sample_dimension" in attributes or text(attributes, "cf_role") in _IDENTIFIERS
        # Only a trajectory, or a station that drifts, has a latitude for each of its samples.
        if feature_type and len(variable.dims) == 1 and metadata.is_latitude(attributes):
            lists |= feature_type in ("point", "profile") or (
                feature_type.startswith("timeseries") and _along(dim, variables, "time") is None
            )
        if lists and not (dim in variables and _kind(dim, variables) in ("time", "space")):
            yield dim


class Ragged(NamedTuple):
    """A dimension that holds the samples of one station, profile or trajectory after another's,
    or mixed."""

    instances: Hashable  # the dimension that counts them
    samples: dict[int, Array]  # the indices of each that has any
    coordinate: Variable | None  # the times or depths of the samples, or None

    def observed(self, values: Array, axis: int) -> dict[int, Array]:
        """The samples of those for which these values are not all gaps."""
        others = tuple(other for other in range(values.ndim) if other != axis)
        is_gap = np.asarray(np.isnan(values).all(others))
        return {k: index for k, index in self.samples.items() if not is_gap[index].all()}


def _whole_numbers(name: Hashable, variable: Variable) -> Array:
    """With -1 for those that are missing."""
    stored = np.asarray(variable.values)
    if stored.ndim != 1 or stored.dtype.kind not in "iuf":
        raise ValueError(f"{name} describes a ragged array, and is not a list of integers")
    values = packing.of(variable.attrs, stored.dtype).unpack(stored)
    return np.where(values >= 0, values, np.int8(-1)).astype(np.int64)


def _contiguous(name: Hashable, variable: Variable, size: int) -> dict[int, Array]:
    ends = np.cumsum(np.maximum(_whole_numbers(name, variable), 0))
    if ends.size and ends[-1] > size:
        raise ValueError(f"{name} counts {ends[-1]} samples of a ragged array that has {size}")
    return dict(enumerate(np.split(np.arange(size), ends)[:-1]))


def _indexed(name: Hashable, variable: Variable) -> dict[int, Array]:
    owners = _whole_numbers(name, variable)
    order = np.argsort(owners, kind="stable")
    order = order[owners[order] >= 0]
    present, starts = np.unique(owners[order], return_index=True)
    return dict(zip(present.tolist(), np.split(order, starts)[1:], strict=True))


class Features(NamedTuple):
    discrete: set[Hashable]  # never smoothed along unless that is asked for
    ragged: dict[Hashable, Ragged]


def of(variables: Variables, attributes: Attributes) -> Features:
    """What the variables and the attributes of a dataset say of its dimensions."""
    feature_type = text(attributes, "featureType").lower()
    sizes = {d: n for v in variables.values() for d, n in zip(v.dims, v.shape, strict=True)}
    ragged: dict[Hashable, Ragged] = {}
    for name, variable in variables.items():
        if (dim := text(variable.attrs, "sample_dimension")) in sizes:  # 9.3.3
            samples, instances = _contiguous(name, variable, sizes[dim]), variable.dims[0]
        elif instances := text(variable.attrs, "instance_dimension"):  # 9.3.4
            samples, dim = _indexed(name, variable), variable.dims[0]
        else:
            continue
        kinds = ("depth", "time") if feature_type == "profile" else ("time", "depth")
        coordinate = next((x for k in kinds if (x := _along(dim, variables, k)) is not None), None)
        ragged[dim] = Ragged(instances, {k: i for k, i in samples.items() if i.size}, coordinate)
    discrete = {*_of_meshes(variables), *_of_instances(variables, feature_type)}
    discrete |= {dim for dim in sizes if _is_list(dim, variables)}
    return Features(discrete - {*ragged}, ragged)
