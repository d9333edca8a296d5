"""What an `Estimate` consists of, and its file. `docs/fit.md` describes the format."""

import dataclasses
import json
import math
import os
from typing import NamedTuple

import numpy as np

from besovfit._data import checks
from besovfit._data.arrays import Array
from besovfit._fit.model import Besov
from besovfit._fit.tree import Kept, Tree

FORMAT = "besovfit.Estimate"
VERSION = 1
# Keeps every key inside 63 bits at the highest order and dimension.
MAX_SAMPLES = 2**48


class Record(NamedTuple):
    tree: Tree
    kept: Kept
    dtype: np.dtype[np.inexact]
    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    sigma: float
    model: Besov | None
    q: float
    beta: float | None
    thresholds: tuple[float, ...]


def pack(record: Record) -> dict[str, Array]:
    header = {
        "format": FORMAT,
        "version": VERSION,
        **dataclasses.asdict(record.tree),
        "dtype": record.dtype.name,
        "model": record.model and dataclasses.asdict(record.model),
        **{
            name: getattr(record, name)
            for name in ("origin", "spacing", "sigma", "q", "beta", "thresholds")
        },
    }
    return {
        "header": np.array(json.dumps(header)),
        "keys": record.kept.keys,
        "values": record.kept.values,
    }


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


def unpack(arrays: dict[str, Array]) -> Record:
    """Checks all that the core relies on, since a file may hold anything."""
    header = json.loads(str(arrays["header"]))
    _require(header["format"] == FORMAT, "it is in another format")
    _require(
        header["version"] == VERSION,
        f"it has format version {header['version']} and this besovfit reads {VERSION}: upgrade",
    )
    shape = tuple(checks.integer(n, "its shape", 1) for n in header["shape"])
    d = checks.integer(len(shape), "its number of axes", 1, checks.MAX_AXES)
    _require(math.prod(shape) <= MAX_SAMPLES, "its grid has more than 2^48 samples")
    axes = tuple(checks.integer(a, "its axes", 0) for a in header["axes"])
    tree = Tree.over(shape, checks.integer(header["order"], "its order", 1, checks.MAX_ORDER))
    # In this version the shape decides the order of the axes, and the keys mean nothing in another.
    _require(axes == tree.axes, f"its axes are {axes}, and its shape calls for {tree.axes}")

    _require(header["dtype"] in ("float32", "float64", "complex64", "complex128"), "bad dtype")
    dtype = np.dtype(header["dtype"])
    keys = arrays["keys"].astype(np.int64, casting="equiv", copy=False)
    values = arrays["values"].astype(np.result_type(dtype, np.float64), casting="equiv", copy=False)
    _require(keys.ndim == 1 and keys.shape == values.shape, "its keys and values do not match")
    end = tree.core.first_key(tree.depth + 1)
    _require(
        np.all(keys[1:] > keys[:-1]) and (keys.size == 0 or 0 <= keys[0] <= keys[-1] < end),
        "its keys are out of order or out of range",
    )
    _require(np.isfinite(values).all(), "its coefficients are not finite")
    _require(
        1 <= len(header["thresholds"]) <= tree.depth + 1,
        "its thresholds do not match its levels",
    )
    return Record(
        tree=tree,
        kept=Kept(keys, values),
        dtype=dtype,
        origin=checks.finite_per_axis(header["origin"], d, "origin"),
        spacing=checks.spacings(header["spacing"], d),
        sigma=checks.noise_level(header["sigma"]),
        model=None if header["model"] is None else Besov(**header["model"]),
        q=float(header["q"]),
        beta=None if header["beta"] is None else float(header["beta"]),
        thresholds=tuple(map(float, header["thresholds"])),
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
                for name in "header", "keys", "values":
                    member = archive.getinfo(f"{name}.npy")
                    # Stored members cannot expand, so a small file stays small in memory.
                    _require(member.compress_type == zipfile.ZIP_STORED, "it is compressed")
                    with archive.open(member) as stream:
                        arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
            return unpack(arrays)
        except Exception as error:  # a damaged archive fails in a dozen ways
            raise ValueError(f"{path} is not a usable besovfit estimate: {error}") from error
