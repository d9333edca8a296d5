"""Angles and their lifts: thin calls of cpp/passes/angles.hpp, which says what each does."""

from collections.abc import Callable, Sequence

import numpy as np

from besovfit import _core
from besovfit._data.arrays import Array, is_lazy
from besovfit._data.passes import made_by

BYTE_TURN = 254  # so that half a turn either way fits in a signed byte


def _pass(
    kernel: Callable[..., None], arrays: Sequence[Array], *numbers: float, threads: int
) -> Array:
    """In double precision, as a lift may count many turns."""

    def fill(threads: int, result: Array, *views: Array) -> None:
        kernel(*views, *numbers, result, threads)

    return made_by(fill, np.dtype(np.float64), *arrays, threads=threads)


def unit_vectors(angles: Array, zero: Array, turn: float, threads: int) -> Array:
    def fill(threads: int, result: Array, angles: Array, zero: Array) -> None:
        _core.unit_vectors(angles, zero, turn, result.real, result.imag, threads)

    return made_by(fill, np.dtype(np.complex64), angles, zero, threads=threads)


def local_directions(vectors: Array, means: Array, own_share: float, threads: int) -> Array:
    """In bytes, of which `BYTE_TURN` are a full turn."""

    def fill(threads: int, result: Array, vectors: Array, means: Array) -> None:
        parts = vectors.real, vectors.imag, means.real, means.imag
        _core.local_directions(*parts, own_share, BYTE_TURN, result, threads)

    return made_by(fill, np.dtype(np.int8), vectors, means, threads=threads)


def unwrapped(angles: Array, turn: float, threads: int) -> Array:
    """Along the last axis, which one task takes whole."""
    if is_lazy(angles):
        angles = angles.rechunk(("auto",) * (angles.ndim - 1) + (-1,))
    return _pass(_core.unwrap, [angles], turn, threads=threads)


def lifted(angles: Array, near: Array, turn: float, threads: int) -> Array:
    return _pass(_core.lift, [angles, near], turn, threads=threads)


def by_side(
    angles: Array, centre: Array, inside: Array, outside: Array, turn: float, threads: int
) -> Array:
    return _pass(_core.choose_by_side, [angles, centre, inside, outside], turn, threads=threads)


def lowered(
    angles: Array, lifts: Array, smoothed: Array, start: float, turn: float, threads: int
) -> Array:
    return _pass(_core.lower, [angles, lifts, smoothed], start, turn, threads=threads)
