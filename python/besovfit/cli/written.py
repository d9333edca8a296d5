"""The results, for the report. Reading a streamed one back is far less work than computing it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from besovfit._data.arrays import Array
from besovfit._io.formats import Format
from besovfit._io.source import Deferred, Field, Index, Stored, rearranged
from besovfit.cli.inputs import Opened
from besovfit.cli.prepared import Outcome

POSITIONS = "r"


def _by_names(saved: Field, field: Field) -> Stored:
    """A TIFF may hold the colours as channels, and leaves out axes of one sample."""
    names = [dim if dim in field.dims else "s" for dim in saved.dims]
    return rearranged(saved, [names.index(dim) if dim in names else None for dim in field.dims])


def _like(field: Field, saved: list[Field]) -> Stored:
    named = next((each for each in saved if each.name == field.name), saved[0])
    if named.shape == field.shape:
        return named
    if POSITIONS not in field.dims or POSITIONS in named.dims:
        return _by_names(named, field)
    axis, series = field.dims.index(POSITIONS), [_by_names(each, field) for each in saved]

    def piece(index: Index) -> Array:
        assert isinstance(index, tuple)
        within, chosen = (*index[:axis], slice(None), *index[axis + 1 :]), index[axis]
        assert isinstance(chosen, slice)
        return np.concatenate([each[within] for each in series[chosen]], axis)

    return Deferred(field.shape, named.dtype, piece)


@contextlib.contextmanager
def written(
    results: list[Outcome], opened: Opened, draft: Path, written_as: Format
) -> Iterator[list[Stored]]:
    """Each has the shape of its field, and takes a slice along every axis."""
    if not opened.is_streamed:
        yield [result.values for result in results]
        return
    with contextlib.ExitStack() as stack:
        saved = written_as.read(draft, opened.reading._replace(stack=stack)).fields
        yield [each.values if each.field.part else _like(each.field, saved) for each in results]
