"""The file of an `Estimate`. `docs/fit.md` describes the format."""

import dataclasses
import json
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from besovfit._data import checks
from besovfit._data.arrays import Array, Shape
from besovfit._fit import times
from besovfit._fit.basis import Axis, Basis
from besovfit._fit.frame import Ruler
from besovfit._fit.kept import Kept
from besovfit._fit.model import Besov
from besovfit._fit.piecewise import Piecewise
from besovfit._fit.record import Record
from besovfit._fit.spline import Spline
from besovfit._fit.tree import Tree

FORMAT = "besovfit.Estimate"
VERSIONS = 1, 2
# These keep every key inside 63 bits at the highest order and dimension.
MAX_SAMPLES, MAX_SPLINES = 2**48, 2**62
# Grading adds a few knots for each factor between the distances of sites, which doubles bound.
MOST_CELLS_PER_SITE = 64

Header = Mapping[str, Any]
Arrays = Mapping[str, Array]


def _fills_its_box(ruler: Ruler) -> bool:
    """Whether version 1 can describe it."""
    plain = Ruler(ruler.origin, ruler.step, ruler.samples, ruler.samples, is_closed=False)
    return ruler.sites is None and ruler == plain


def pack(record: Record) -> dict[str, Array]:
    """In the oldest version that holds it."""
    function, rulers = record.function, record.rulers
    arrays = {"keys": function.kept.keys, "values": function.kept.values}
    header: dict[str, object] = {
        "format": FORMAT,
        "version": 1,
        "shape": [ruler.samples for ruler in rulers],
        "order": function.order,
        "dtype": record.dtype.name,
        "model": record.model and dataclasses.asdict(record.model),
        "origin": [ruler.origin for ruler in rulers],
        "spacing": [ruler.step for ruler in rulers],
        **{name: getattr(record, name) for name in ("sigma", "q", "beta", "thresholds")},
    }
    if isinstance(function, Piecewise):
        header["axes"] = function.tree.axes
    if isinstance(function, Spline) or not all(map(_fills_its_box, rulers)):
        header["version"] = 2
        header["box"] = [(r.start, r.extent, r.is_closed, r.is_periodic, r.epoch) for r in rulers]
        arrays |= {f"sites{a}": r.sites for a, r in enumerate(rulers) if r.sites is not None}
    if isinstance(function, Spline):
        axes = function.basis.axes
        shift = function.basis.depth - function.finest_level
        header["knots"] = [(axis.order, axis.cells, axis.low, axis.high) for axis in axes]
        for a, axis in enumerate(axes):
            if axis.breaks is not None:
                arrays[f"breaks{a}"] = axis.edges(shift, np.arange(1, axis.cells_at(shift)))
    return {"header": np.array(json.dumps(header)), **arrays}


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _row(arrays: Arrays, name: str, length: int) -> Array:
    row = arrays[name].astype(np.float64, casting="equiv", copy=False)
    _require(row.shape == (length,), f"its {name} are not {length} numbers")
    return row


def _rulers(header: Header, arrays: Arrays, shape: Shape) -> tuple[Ruler, ...]:
    d, rulers = len(shape), []
    origin = checks.finite_per_axis(header["origin"], d, "origin")
    spacing = checks.spacings(header["spacing"], d)
    box = header["box"] if header["version"] > 1 else [(0, n, False, False, None) for n in shape]
    for a, (*ends, is_closed, is_periodic, epoch) in enumerate(checks.per_axis(box, d, "its box")):
        start, extent = checks.finite_per_axis(ends, 2, "its box")
        is_period = start == 0 < extent
        _require(-MAX_SPLINES <= start <= 0 <= extent <= MAX_SPLINES, "its box is wrong")
        _require(is_period or not is_periodic, "its period is wrong")
        _require({type(is_closed), type(is_periodic)} == {bool}, "its box is wrong")
        _require(epoch is None or times.is_epoch(epoch), "its epoch is no date or duration")
        sites = _row(arrays, f"sites{a}", shape[a]) if f"sites{a}" in arrays else None
        if sites is not None:
            _require(
                start <= sites.min() and sites.max() <= extent, "its sites are outside its box"
            )
        place = origin[a], spacing[a], extent
        rulers.append(Ruler(*place, shape[a], is_closed, is_periodic, sites, epoch, start))
    return tuple(rulers)


def _tree(header: Header, rulers: tuple[Ruler, ...], order: int) -> Tree:
    _require(not any(r.is_periodic or r.start for r in rulers), "its box calls for knots")
    shape = tuple(max(math.ceil(ruler.extent) + ruler.is_closed, 1) for ruler in rulers)
    _require(math.prod(shape) <= MAX_SAMPLES, "its grid has more than 2^48 samples")
    axes = tuple(checks.integer(a, "its axes", 0) for a in header["axes"])
    tree = Tree.over(shape, order)
    # The shape decides the order of the axes, and the keys mean nothing in another.
    _require(axes == tree.axes, f"its axes are {axes}, and its shape calls for {tree.axes}")
    return tree


def _axis(knots: list[Any], ruler: Ruler, is_even: bool, highest_order: int) -> Axis:
    order = checks.integer(knots[0], "its order", 1, highest_order)
    cells = checks.integer(knots[1], "its cells", 1, MAX_SAMPLES)
    low, high = checks.finite_per_axis(knots[2:], 2, "the ends of its knots")
    if ruler.is_periodic:
        covers = low <= 0 < high and math.isclose(high - low, ruler.extent)
    else:
        covers = low == ruler.start < high and ruler.extent <= high
    _require(covers and high <= MAX_SPLINES, "its knots do not cover its box")
    if is_even:
        fits = cells - 1 - order % 2 / 2 < high and (
            not ruler.is_periodic or (high <= cells and low >= -0.5)
        )
        _require(fits, "its cells do not fill its knots")
    return Axis(order, cells, low, high, ruler.is_periodic)


def _basis(header: Header, rulers: tuple[Ruler, ...], arrays: Arrays, order: int) -> Basis:
    """As if the knots were even."""
    knots = checks.per_axis(header["knots"], len(rulers), "its knots")
    axes = [
        _axis(knots[a], ruler, f"breaks{a}" not in arrays, order) for a, ruler in enumerate(rulers)
    ]
    basis = Basis(axes)
    splines = sum(
        math.prod(n + order for n in basis.cells(level)) for level in range(basis.depth + 1)
    )
    _require(splines <= MAX_SPLINES, "it has more than 2^62 B-splines")
    return basis


def _with_breaks(spline: Spline, rulers: tuple[Ruler, ...], arrays: Arrays) -> Spline:
    """The breaks of the levels that keep nothing are not stored, and any will do."""
    axes, shift = list(spline.basis.axes), spline.basis.depth - spline.finest_level
    for a, axis in enumerate(axes):
        if f"breaks{a}" in arrays:
            sites = rulers[a].sites
            is_bounded = sites is not None and axis.cells <= MOST_CELLS_PER_SITE * (len(sites) + 1)
            _require(is_bounded, "it has more cells than its sites call for")
            inner = _row(arrays, f"breaks{a}", axis.cells_at(shift) - 1)
            edges = np.concatenate([[axis.low], inner, [axis.high]])
            _require(np.all(edges[1:] > edges[:-1]), "its breaks are out of order")
            places = np.append(np.arange(len(inner) + 1) << shift, axis.cells)
            axes[a] = axis._replace(breaks=np.interp(np.arange(1, axis.cells), places, edges))
    return Spline(Basis(axes), spline.kept, spline.order)


def _kept(arrays: Arrays, dtype: np.dtype[np.inexact], end_key: int) -> Kept:
    keys = arrays["keys"].astype(np.int64, casting="equiv", copy=False)
    values = arrays["values"].astype(np.result_type(dtype, np.float64), casting="equiv", copy=False)
    _require(keys.ndim == 1 and keys.shape == values.shape, "its keys and values do not match")
    _require(
        np.all(keys[1:] > keys[:-1]) and (keys.size == 0 or 0 <= keys[0] <= keys[-1] < end_key),
        "its keys are out of order or out of range",
    )
    _require(np.isfinite(values).all(), "its coefficients are not finite")
    return Kept(keys, values)


def unpack(arrays: Arrays) -> Record:
    """Checks all that the core relies on, since a file may hold anything."""
    header = json.loads(str(arrays["header"]))
    _require(header["format"] == FORMAT, "it is in another format")
    _require(
        header["version"] in VERSIONS,
        f"it has format version {header['version']} and this besovfit reads up to "
        f"{VERSIONS[-1]}: upgrade",
    )
    shape = tuple(checks.integer(n, "its shape", 1) for n in header["shape"])
    checks.integer(len(shape), "its number of axes", 1, checks.MAX_AXES)
    _require(math.prod(shape) <= MAX_SAMPLES, "its grid has more than 2^48 samples")
    order = checks.integer(header["order"], "its order", 1, checks.MAX_ORDER)
    _require(header["dtype"] in ("float32", "float64", "complex64", "complex128"), "bad dtype")
    dtype, rulers = np.dtype(header["dtype"]), _rulers(header, arrays, shape)
    model = None if header["model"] is None else Besov(**header["model"])
    sigma = checks.noise_level(header["sigma"])

    function: Piecewise | Spline
    if header["version"] > 1 and "knots" in header:
        basis = _basis(header, rulers, arrays, order)
        kept, depth = _kept(arrays, dtype, basis.core.first_key(basis.depth + 1)), basis.depth
        function = _with_breaks(Spline(basis, kept, order), rulers, arrays)
    else:
        tree = _tree(header, rulers, order)
        kept, depth = _kept(arrays, dtype, tree.core.first_key(tree.depth + 1)), tree.depth
        function = Piecewise(tree, kept, tame=model is None, sigma=sigma)
    _require(1 <= len(header["thresholds"]) <= depth + 1, "its thresholds do not match its levels")
    return Record(
        function=function,
        rulers=rulers,
        dtype=dtype,
        sigma=sigma,
        thresholds=tuple(map(float, header["thresholds"])),
        model=model,
        q=float(header["q"]),
        beta=None if header["beta"] is None else float(header["beta"]),
    )


def write(record: Record, path: str | os.PathLike[str]) -> None:
    from besovfit._data.files import replacing

    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **pack(record))  # type: ignore[arg-type]


def read(path: str | os.PathLike[str]) -> Record:
    import zipfile

    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                arrays = {}
                for member in archive.infolist():
                    name = member.filename.removesuffix(".npy")
                    # Stored members cannot expand, so a small file stays small in memory.
                    _require(member.compress_type == zipfile.ZIP_STORED, "it is compressed")
                    with archive.open(member) as stream:
                        arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
            return unpack(arrays)
        except Exception as error:  # a damaged archive fails in a dozen ways
            raise ValueError(f"{path} is not a usable besovfit estimate: {error}") from error
