"""Reads the rule files: constants.toml, set by hand, and what `training/fit.py` fitted.

A fitted file is one NumPy record: a version, and for each stage its kind, its shifts and named
arrays. `besovfit.reference` says what each array means, and the core checks their shapes.
"""

import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from besovfit._core import RuleKind
from besovfit._data.arrays import Array, Shape

EFFORTS = ("fast", "balanced", "best")
SEEKING = ("balanced", "best")  # for faint spots, which would add half to the time of fast
FOLDER = Path(__file__).parent
VERSION = 1  # rises when a name or its meaning changes

Constants = Mapping[str, float]


class Geometry(NamedTuple):
    leaf: Shape
    factors: Shape  # samples along each axis that make one of the next level
    order: int  # of the prediction from the next level, unless one is stated
    smoothing: int  # cells in the prediction's window beyond the order
    blur: int  # cells over which the parent's roughness is averaged, on each side
    # An axis is coarsened while it keeps this many cells. With fewer, the samples left over at its
    # ends are a large share of it, and the prediction there is a far extrapolation.
    fewest_cells: int


class Stage(NamedTuple):
    """One round of shrinking the leaves of some shifted trees, and averaging them."""

    kind: RuleKind
    shifts: Array  # (tree, axis): a leaf begins where the index is this, modulo the leaf
    numbers: Mapping[str, Array]


class Orders(NamedTuple):
    prediction: int
    roughness: int  # of the differences that measure the parent's roughness
    top: Shape  # of the least squares on the coarsest level, along each axis
    smooths_whole: bool = False  # whether a signal is also tried as one smooth curve


def _check_version(path: Path, version: int | None) -> None:
    if version != VERSION:
        raise ValueError(f"{path} has version {version}, and this besovfit reads {VERSION}")


@functools.cache
def _tables(path: Path) -> dict[str, dict[str, float]]:
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    _check_version(path, tables.pop("version", None))
    return tables


def constants(d: int) -> Constants:
    tables = _tables(FOLDER / "constants.toml")
    return tables["constants"] | (tables["constants_for_one_axis"] if d == 1 else {})


def geometry(effort: str, d: int, *, differentiates: bool = False) -> Geometry:
    rows = _tables(FOLDER / "constants.toml")["geometry"]
    row = cast(dict[str, int | list[int]], rows.get(f"{effort}-{d}", rows[str(d)]))
    fields = (row[name] for name in Geometry._fields)
    found = Geometry._make(tuple(field) if isinstance(field, list) else field for field in fields)
    least = int(constants(d)["derivative_smoothing"]) if differentiates else 0
    return found._replace(smoothing=max(found.smoothing, least))


@functools.cache
def _fitted(path: Path) -> list[Stage]:
    def fields(record: Array) -> dict[str, Array]:
        return {name: record[name] for name in record.dtype.names or ()}

    parts = fields(np.load(path))
    _check_version(path, int(parts.pop("version")) if "version" in parts else None)
    return [
        Stage(getattr(RuleKind, str(named.pop("kind"))), named.pop("shifts"), named)
        for named in map(fields, parts.values())
    ]


def stages(effort: str, d: int, *, small: bool = False) -> list[Stage]:
    """With `small`, those of the top level and of coarse ones below the constant small_level."""
    return _fitted(FOLDER / f"{'balanced' if small and effort == 'best' else effort}-{d}.npy")


def without_spots(d: int) -> Constants:
    return {**constants(d), "most_spot_axes": 0}


def orders(geometry: Geometry, shape: Shape, stated: int | None, nu: Shape | None) -> Orders:
    if stated:
        return Orders(stated, max(stated, 2), (stated,) * len(shape))
    nu = nu or (0,) * len(shape)
    # The coarsest level's polynomial is not shrunk, so a small array gets fewer terms.
    top = tuple(max(min(4, n // 4), 2, k + 1) for n, k in zip(shape, nu, strict=True))
    # That curve returns no polynomials beyond cubics.
    smooths_whole = (
        len(geometry.leaf) == 1 and max(top) == 4 and max(shape) >= constants(1)["fewest_smoothed"]
    )
    return Orders(max(geometry.order, min(max(nu) + 2, 8)), max(4, *top), top, smooths_whole)
