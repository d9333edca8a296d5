"""A DataArray or a Dataset: which variables are computed on, and which pass through."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from besovfit._data.labels import passing, xarray_arrays
from besovfit._data.labels.cf import features, measurements
from besovfit._data.labels.cf.features import Features
from besovfit._data.labels.xarray_coordinates import with_names_resolved
from besovfit._data.request import Compute, Request, is_a, is_numeric

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

_NO_GRID = "not on a grid"


def _features_of_array(y: DataArray) -> Features:
    return features.of({**y.coords.variables, None: y.variable}, y.attrs)


def unwrap(request: Request) -> Request:
    y = request.y
    if is_a(y, "xarray", "Dataset"):
        names = ", ".join(map(str, y.data_vars))
        raise TypeError(f"y is a Dataset; pass one of its variables: {names}")
    return xarray_arrays.unwrap(with_names_resolved(request)[0], _features_of_array(y))


def apply(request: Request, compute: Compute) -> DataArray | Dataset:
    """Calls `compute` on the bare values of each measurement."""
    request, coordinates = with_names_resolved(request)
    if is_a(request.y, "xarray", "Dataset"):
        return _apply_to_dataset(request, coordinates, compute)
    y, found = request.y, _features_of_array(request.y)
    # Whoever passes one variable has chosen it, so only what cannot be smoothed is left.
    reason = measurements.holds_codes(y) if is_numeric(y.dtype) else None
    reason = reason or (_NO_GRID if _is_off_grid(y, request, found) else None)
    if reason is None or request.sigma is not None:
        return xarray_arrays.apply(request, found, compute)
    # This checks the other arguments, and puts the values into `out` if there is one.
    compute(Request(y.data, 0.0, -1, None))
    passing.warn({y.name or "the array": reason}, "To have it smoothed all the same, pass a sigma.")
    return y.copy()


def _is_off_grid(variable: DataArray, request: Request, found: Features) -> bool:
    dims = {*variable.dims} - {request.channel_axis}
    return request.axes is None and bool(dims) and dims <= found.discrete


def _named_dims(request: Request, axes: Any, name: str) -> list[str]:
    known = tuple(request.y.dims)
    listed: list[Any] = [axes] if isinstance(axes, str | int) else list(axes or [])
    if not all(isinstance(axis, str) and axis in known for axis in listed):
        raise ValueError(f"for a Dataset, {name} must be among its dimensions {known}")
    return listed


def _needed_dims(request: Request) -> set[Hashable]:
    """Those that a variable must have: `axes`, and those that `nu` differentiates along by name."""
    known, axes = tuple(request.y.dims), _named_dims(request, request.axes, "axes")
    if request.channel_axis is not None and request.channel_axis not in known:
        raise ValueError(f"for a Dataset, channel_axis must be among {known}")
    orders = request.nu if isinstance(request.nu, dict) else {}
    return {*axes, *(dim for dim, order in orders.items() if order and dim in known)}


def _sigmas(request: Request) -> Mapping[Hashable, object] | None:
    """The sigma of each variable that is given one by name, if that is how they are given."""
    sigma, known = request.sigma, request.y.data_vars
    sigma = sigma.data_vars if is_a(sigma, "xarray", "Dataset") else sigma
    if not isinstance(sigma, Mapping):
        return None
    passing.check_sigma_names(sigma, known, f"y does not have: its variables are {tuple(known)}")
    return sigma


def _for_variable(request: Request, variable: DataArray, sigma: object) -> Request:
    """Without what the request says of dimensions that only other variables have."""
    lacking = {*request.y.dims} - {*variable.dims}

    def present(value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {dim: entry for dim, entry in value.items() if dim not in lacking}

    channel = None if request.channel_axis in lacking else request.channel_axis
    nu, spacing = present(request.nu), present(request.spacing)
    if not isinstance(request.periodic, bool | np.bool_) and request.periodic not in ((), []):
        named = _named_dims(request, request.periodic, "periodic")
        request = replace(request, periodic=[dim for dim in named if dim not in lacking] or False)
    return replace(request, y=variable, sigma=sigma, channel_axis=channel, nu=nu, spacing=spacing)


def _out_of_reach(request: Request) -> passing.Passed:
    """The variables that the call cannot apply to."""
    needed, found = _needed_dims(request), {}
    for name, variable in request.y.data_vars.items():
        if not is_numeric(variable.dtype) and variable.dtype.kind != "b":
            found[name] = "not numbers"
        elif not variable.size:
            found[name] = "empty"
        elif not needed <= {*variable.dims} or {*variable.dims} <= {request.channel_axis}:
            found[name] = "without the axes"
    return found


def _no_measurements(request: Request, found: Features, within: list[Hashable]) -> passing.Passed:
    variables = request.y.variables
    off_grid = {name: _NO_GRID for name in within if _is_off_grid(variables[name], request, found)}
    return off_grid | measurements.reasons(variables, within, off_grid)


def _apply_to_dataset(request: Request, coordinates: list[str], compute: Compute) -> Dataset:
    """Variables that `spacing` names as `coordinates` pass through without a word."""
    dataset, sigmas, beyond = request.y, _sigmas(request), _out_of_reach(request)
    beyond = {name: reason for name, reason in beyond.items() if name not in coordinates}
    found = features.of(dataset.variables, dataset.attrs)
    within = [name for name in dataset.data_vars if name not in (*beyond, *coordinates)]
    passed = _no_measurements(request, found, within)
    passed = {name: reason for name, reason in passed.items() if name not in (sigmas or ())}
    result = dataset.copy()
    for name in (name for name in within if name not in passed):
        sigma = request.sigma if sigmas is None else sigmas.get(name)
        narrowed = _for_variable(request, dataset[name], sigma)
        try:
            result[name] = xarray_arrays.apply(narrowed, found, compute).variable
        except ValueError as error:
            raise ValueError(f"in the variable {name!r}: {error}") from None
    include = "To include a variable, name it in sigma, as in sigma={name: None}."
    advice = include if passed else "They hold the values that they had."
    # Among derivatives, whatever stays as it is could be taken for one.
    expected = beyond if request.nu is not None else (sigmas or {})
    passing.warn(passed | {name: beyond[name] for name in beyond if name in expected}, advice)
    return result
