"""`besovfit denoise`."""

import contextlib
import dataclasses
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from besovfit._data.labels.cf.packing import floating
from besovfit._io import faults, formats, selection
from besovfit._io.errors import Refusal
from besovfit._io.formats import Format
from besovfit._io.options import Destination
from besovfit._io.source import Field, Stored
from besovfit.cli import errors, inputs, outputs, summary
from besovfit.cli.options import DenoiseOptions, Method
from besovfit.cli.prepared import Outcome, PreparedField


def _destination(target: Path, written_as: Format, method: Method) -> Destination:
    is_derivative, spacing = bool(method.derivative), method.spacing or ()
    return Destination(target, written_as.name, method.dtype, method.fill, is_derivative, spacing)


def _dtype(field: Field, method: Method, written_as: Format) -> np.dtype:
    if written_as is not formats.PNG:
        return np.dtype(method.dtype or floating(field.dtype))
    dtype: np.dtype = np.dtype(method.dtype or field.dtype).newbyteorder("=")
    if dtype not in (np.uint8, np.uint16) or (method.derivative and not method.dtype):
        raise Refusal(
            "PNG holds only uint8 or uint16, which would round and saturate this result: "
            "write .tif, or pass one of those as --dtype"
        )
    return dtype


def _too_many(fields: list[Field], read_as: Format) -> Refusal:
    again = f"write {read_as.title} again"
    if any(field.is_part for field in fields):
        return Refusal(f"another format cannot tell the stations of a ragged array apart: {again}")
    names = selection.listed(field.name for field in fields)
    return Refusal(f"choose one of {names} with --variables, or {again}")


def _compute(
    prepared: list[PreparedField], method: Method, dtypes: list[np.dtype], progress: bool
) -> list[Outcome]:
    """Every noise is found first, so that a refusal comes before the long part of the work."""
    noises = [each.noise(method.sigma) for each in prepared]
    return [
        Outcome(each.choice, noise, each.run(method, noise, dtype, progress))
        for each, noise, dtype in zip(prepared, noises, dtypes, strict=True)
    ]


@contextlib.contextmanager
def _written(
    outcomes: list[Outcome], opened: inputs.Opened, draft: Path, written_as: Format
) -> Iterator[list[Stored]]:
    """The results. Reading a streamed one's slice back is far less work than computing it again."""
    results = [outcome.result for outcome in outcomes]
    if not opened.is_streamed:
        yield [result.values for result in results]
        return
    with contextlib.ExitStack() as stack:
        saved = written_as.read(draft, dataclasses.replace(opened.reading, stack=stack)).fields
        by_name = {field.name: field for field in saved}
        yield [
            result.values if result.field.is_part else by_name.get(result.field.name, saved[0])
            for result in results
        ]


def _denoise_file(path: Path, target: Path, report: Path | None, options: DenoiseOptions) -> None:
    start, method = time.perf_counter(), options.method
    read_as, written_as = formats.of_input(path), formats.of_output(target, path)
    outputs.check_free(target, options.force, path)
    progress = sys.stderr.isatty() and not options.quiet
    destination = _destination(target, written_as, method)
    # The input is closed before the draft takes the target's place, as they may be one file.
    with (
        faults.drafting(target) as draft,
        faults.watching(path),
        inputs.opened(path, options.input, destination, draft, progress) as opened,
    ):
        fields = [each.field for each in opened.prepared]
        if written_as is not read_as and len(fields) > 1:
            raise _too_many(fields, read_as)
        dtypes = [_dtype(field, method, written_as) for field in fields]
        outcomes = _compute(opened.prepared, method, dtypes, progress)
        original = opened.source.original if written_as is read_as else None
        written_as.write(draft, [outcome.result for outcome in outcomes], original)
        if report:
            from besovfit.cli.report import draw

            with _written(outcomes, opened, draft, written_as) as afters:
                draw(report, path.name, outcomes, afters, destination.is_derivative)
    if not options.quiet:
        parts = summary.of_fields(outcomes, method)
        parts += summary.of_the_rest(opened.source, read_as, written_as)
        parts.append(summary.of_writing(dtypes[0], opened.is_streamed, time.perf_counter() - start))
        print(errors.printable(f"{path} -> {target}: {'; '.join(parts)}"))


def run(options: DenoiseOptions) -> int:
    if options.method.spacing and not options.method.derivative:
        raise Refusal("--spacing applies only to --derivative")
    targets = outputs.targets(options)
    reports = outputs.reports(options, targets)
    return errors.for_each(
        targets, lambda path: _denoise_file(path, targets[path], reports.get(path), options)
    )
