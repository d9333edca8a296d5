"""From a path to the jobs on its fields, in memory or streamed."""

import contextlib
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from besovfit.cli import axes, formats, streaming
from besovfit.cli.errors import Refusal
from besovfit.cli.job import Job
from besovfit.cli.source import Reading, Source
from besovfit.cli.streaming import in_words

# Streaming takes a Dask task for every chunk; this is about a hundred times a 10 TB volume.
MOST_BYTES = 2**50


def _select(source: Source, options: Namespace) -> None:
    """Keeps the fields that --variables names, or else those that have the axes of --axes."""
    fields = source.fields
    if options.variables and not any(field.labels for field in fields):
        known = [field.name for field in fields]
        for name in options.variables:
            if name not in known:
                held = f"it has {', '.join(known)}" if any(known) else "its array has no name"
                raise Refusal(f"there is no numeric variable {name!r}: {held}")
        source.fields = [field for field in fields if field.name in options.variables]
    elif options.axes:
        having = [f for f in fields if all(axes.find(f, a) is not None for a in options.axes)]
        source.fields = having or fields
    if not source.fields:
        raise Refusal("it holds no array of measurements along space or time")


@contextlib.contextmanager
def opened(
    path: Path, options: Namespace, target: Path | None = None, progress: bool = False
) -> Iterator[tuple[Source, list[Job], bool]]:
    """Yields the file, a job for each of its fields, and whether they are streamed."""
    with contextlib.ExitStack() as stack:
        kind = formats.of_input(path)
        source = kind.read(path, Reading(options, stack, target.parent if target else None))
        _select(source, options)

        size = streaming.output_bytes(source.fields)
        if size > MOST_BYTES:
            raise Refusal(
                f"it declares {in_words(size)} of samples; the limit is {in_words(MOST_BYTES)}"
            )
        if target:
            streaming.check_room(size, target.parent)
        ends = [kind, formats.of_output(target, path)] if target else [kind]
        whole = [end.title for end in ends if not end.streams]
        fits = streaming.fits(source.fields)
        if whole and not fits:
            raise Refusal(
                f"its {in_words(size)} of samples are too large for this machine's memory, and "
                f"{whole[0]} cannot be streamed; .npy, TIFF, NetCDF and Zarr can"
            )
        if whole and streaming.asked(options):
            raise Refusal(f"{whole[0]} cannot be streamed: leave out --chunks and --scheduler")
        streamed = not whole and (streaming.asked(options) or not fits or kind is formats.ZARR)
        if streamed:
            stack.enter_context(streaming.scheduler(options, progress))

        jobs = [Job(field, options, streamed) for field in source.fields]
        # One variable without observations passes through; a file without any is an error.
        if len(jobs) > 1:
            jobs = [job for job in jobs if not job.is_empty()] or jobs
        yield source, jobs, streamed
