"""From a path to the jobs on its fields, in memory or streamed."""

import contextlib
import itertools
import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from besovfit.cli import formats, selection, streaming
from besovfit.cli.errors import Refusal
from besovfit.cli.job import Job
from besovfit.cli.source import Field, Reading, Source
from besovfit.cli.streaming import in_words

# Streaming takes Dask tasks for every chunk; this is fourteen times a 10 TB volume.
MOST_BYTES = 2**47
# Formats in chunks can declare any shape and store none of it. Samples with any noise in them
# compress by less than a hundred, so a file past this has next to none.
MOST_COMPRESSION = 2**20


def _stores(path: Path, size: int) -> bool:
    """Whether a file or folder has this many bytes. A large store shows it in its first files."""
    if not path.is_dir():
        return path.stat().st_size >= size
    folders = os.walk(path, followlinks=True)
    sizes = (Path(folder, name).stat().st_size for folder, _, names in folders for name in names)
    return any(total >= size for total in itertools.accumulate(sizes))


def _check_declared(path: Path, fields: list[Field]) -> None:
    size = streaming.output_bytes(fields)
    declared = f"it declares {in_words(size)} of samples"
    if size > MOST_BYTES:
        raise Refusal(f"{declared}; the limit is {in_words(MOST_BYTES)}")
    if not streaming.fits(fields) and not _stores(path, size // MOST_COMPRESSION):
        raise Refusal(f"{declared}, and stores less than a millionth of that")


def _is_streamed(ends: list[formats.Format], fields: list[Field], options: Namespace) -> bool:
    whole = [end.title for end in ends if not end.streams]
    fits = streaming.fits(fields, getattr(options, "dtype", None))
    if whole and not fits:
        raise Refusal(
            f"its {in_words(streaming.output_bytes(fields))} of samples are too large for this "
            f"machine's memory, and {whole[0]} cannot be streamed; .npy, TIFF, NetCDF and Zarr can"
        )
    if whole and streaming.asked(options):
        raise Refusal(f"{whole[0]} cannot be streamed: leave out --chunks and --scheduler")
    return not whole and (streaming.asked(options) or not fits or ends[0] is formats.ZARR)


@contextlib.contextmanager
def opened(
    path: Path, options: Namespace, target: Path | None = None, progress: bool = False
) -> Iterator[tuple[Source, list[Job], bool]]:
    """Yields the file, a job for each of its fields, and whether they are streamed."""
    kind = formats.of_input(path)
    ends = [kind, formats.of_output(target, path)] if target else [kind]
    with contextlib.ExitStack() as stack:
        if formats.ZARR in ends:
            stack.enter_context(formats.ZARR.module().leaving_no_task())
        source = kind.read(path, Reading(options, stack, target.parent if target else None))
        selection.select(source, options)
        _check_declared(path, source.fields)
        if target:
            streaming.check_room(
                streaming.output_bytes(source.fields, options.dtype), target.parent
            )
        streamed = _is_streamed(ends, source.fields, options)
        if streamed:
            stack.enter_context(streaming.scheduler(options, progress))
        jobs = [Job(field, options, streamed) for field in source.fields]
        yield source, selection.observed(source, jobs), streamed
