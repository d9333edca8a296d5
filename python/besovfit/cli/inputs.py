"""From a path to its fields, ready for the library, in memory or streamed."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from besovfit._io import faults, formats, selection, sizes, streaming
from besovfit._io.errors import Refusal
from besovfit._io.options import InputOptions, Reading, Recipe, Target
from besovfit._io.source import Field, Source
from besovfit.cli import axes
from besovfit.cli.prepared import PreparedField

# Streaming takes Dask tasks for every chunk; this is fourteen times a 10 TB volume.
MOST_BYTES = 2**47
# Formats in chunks can declare any shape and store none of it. Samples with any noise in them
# compress by less than a hundred, so a file past this has next to none.
MOST_COMPRESSION = 2**20


class Opened(NamedTuple):
    source: Source
    prepared: list[PreparedField]  # those of its fields that are worked on
    is_streamed: bool
    reading: Reading


def _stores(path: Path, size: int) -> bool:
    """Whether a file or folder has this many bytes. A large store shows it in its first files."""
    if not path.is_dir():
        return path.stat().st_size >= size
    folders = os.walk(path, followlinks=True)
    lengths = (Path(folder, name).stat().st_size for folder, _, names in folders for name in names)
    return any(total >= size for total in itertools.accumulate(lengths))


def _check_declared(path: Path, fields: list[Field]) -> None:
    size = sizes.output_bytes(fields)
    declared = f"it declares {sizes.in_words(size)} of samples"
    if size > MOST_BYTES:
        raise Refusal(f"{declared}; the limit is {sizes.in_words(MOST_BYTES)}")
    if not sizes.fits(fields) and not _stores(path, size // MOST_COMPRESSION):
        raise Refusal(f"{declared}, and stores less than a millionth of that")


def _is_streamed(ends: list[formats.Format], fields: list[Field], reading: Reading) -> bool:
    """`ends` are the formats of the input and, if there is one, the output."""
    whole = [end.title for end in ends if not end.streams]
    fits = sizes.fits(fields, reading.recipe.dtype)
    if whole and not fits:
        raise Refusal(
            f"its {sizes.in_words(sizes.output_bytes(fields))} of samples are too large for this "
            f"machine's memory, and {whole[0]} cannot be streamed; .npy, TIFF, NetCDF and Zarr can"
        )
    if whole and reading.options.asks_to_stream:
        raise Refusal(f"{whole[0]} cannot be streamed: leave out --chunks and --scheduler")
    return not whole and (reading.options.asks_to_stream or not fits or ends[0] is formats.ZARR)


def _observed(source: Source, prepared: list[PreparedField]) -> list[PreparedField]:
    """A variable without observations passes through; a file without any is an error."""
    if len(prepared) == 1 and not (source.passed and prepared[0].field.name):
        return prepared  # the library says so, if it is all gaps
    empty = [each for each in prepared if each.is_empty()]
    source.passed |= {each.field.name: "all gaps" for each in empty}
    if len(empty) == len(prepared):
        raise selection.nothing_left(source)
    return [each for each in prepared if each not in empty]


@contextlib.contextmanager
def opened(
    path: Path, options: InputOptions, recipe: Recipe, target: Target, progress: bool = False
) -> Iterator[Opened]:
    ends = [formats.of_input(path)]
    ends += [formats.of_output(target.path, path)] if target.path else []
    with faults.watching(path), contextlib.ExitStack() as stack:
        if formats.ZARR in ends:
            stack.enter_context(formats.ZARR.module("tasks").leaving_no_task())
        reading = Reading(options, recipe, target, stack)
        source = ends[0].read(path, reading)
        selection.select(source, options)
        axes.check_periodic(source.fields, recipe.periodic)
        _check_declared(path, source.fields)
        if target.scratch:
            sizes.check_room(sizes.output_bytes(source.fields, recipe.dtype), target.scratch)
        is_streamed = _is_streamed(ends, source.fields, reading)
        if is_streamed:
            stack.enter_context(streaming.scheduler(options, progress))
        prepared = [PreparedField(field, reading, is_streamed) for field in source.fields]
        yield Opened(source, _observed(source, prepared), is_streamed, reading)
