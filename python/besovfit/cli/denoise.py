"""`besovfit denoise`."""

import functools
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from besovfit._data.labels.cf.packing import floating
from besovfit._data.labels.passing import listed
from besovfit._denoise import sharing
from besovfit._io import faults, formats
from besovfit._io.errors import Refusal
from besovfit._io.formats import Format
from besovfit._io.options import InputOptions, Recipe, Target
from besovfit._io.source import Field
from besovfit.cli import errors, inputs, outputs, summary, views
from besovfit.cli.noise_source import NoiseSource
from besovfit.cli.prepared import Outcome, PreparedField
from besovfit.cli.written import written


class Options(NamedTuple):
    inputs: list[Path]
    output: str  # as typed: a slash at its end makes it a folder
    input_options: InputOptions
    recipe: Recipe
    report: Path | None
    force: bool
    quiet: bool


def _dtype(field: Field, recipe: Recipe, written_as: Format) -> np.dtype:
    if written_as is not formats.PNG:
        return np.dtype(recipe.dtype or floating(field.dtype))
    dtype: np.dtype = np.dtype(recipe.dtype or field.dtype).newbyteorder("=")
    if dtype not in (np.uint8, np.uint16) or (recipe.derivative and not recipe.dtype):
        raise Refusal(
            "PNG holds only uint8 or uint16, which would round and saturate this result: "
            "write .tif, or pass one of those as --dtype"
        )
    return dtype


def _too_many(fields: list[Field], read_as: Format) -> Refusal:
    again = f"write {read_as.title} again"
    if any(field.part for field in fields):
        return Refusal(f"another format cannot tell the stations of a ragged array apart: {again}")
    names = listed(field.name for field in fields)
    return Refusal(f"choose one of {names} with --variables, or {again}")


def _compute(
    path: Path, opened: inputs.Opened, source: NoiseSource, written_as: Format, progress: bool
) -> list[Outcome]:
    """Every noise is found first, so that a refusal comes before the long part of the work."""
    prepared, recipe = opened.prepared, opened.reading.recipe
    dtypes = [_dtype(each.field, recipe, written_as) for each in prepared]
    noises = source.levels(path, opened)
    work = zip(prepared, noises, dtypes, strict=True)
    return [each.run(recipe, noise, dtype, progress) for each, noise, dtype in work]


def _report(
    report: Path,
    path: Path,
    draft: Path,
    written_as: Format,
    results: list[Outcome],
    opened: inputs.Opened,
) -> list[str]:
    """Returns what the summary says of it."""
    from besovfit.cli.report import draw

    with written(results, opened, draft, written_as) as afters:
        shown = views.most_changed(results, afters)
    draw(report, path.name, shown)
    return [f"most was removed from {view.title}" for view in shown if view.is_most]


def _shared_axes(
    opened: inputs.Opened, watched: list[int], prepared: PreparedField, outcome: Outcome
) -> list[int]:
    """What was watched does not tell several fields apart, nor cover a cluster's workers."""
    if opened.reading.options.scheduler or (watched and len(opened.prepared) > 1):
        return prepared.shared_axes(opened.reading.recipe, outcome.noise)
    return watched


def _denoise_file(
    path: Path, target: Path, report: Path | None, source: NoiseSource, options: Options
) -> None:
    start, recipe = time.perf_counter(), options.recipe
    read_as, written_as = formats.of_input(path), formats.of_output(target, path)
    outputs.check_free(target, options.force, path)
    progress = sys.stderr.isatty() and not options.quiet
    # The input is closed before the draft takes the target's place, as they may be one file.
    with faults.drafting(target) as draft:
        output = Target(target, written_as.name, draft.parent)
        with inputs.opened(path, options.input_options, recipe, output, progress) as opened:
            if written_as is not read_as and len(opened.prepared) > 1:
                raise _too_many([each.field for each in opened.prepared], read_as)
            original = opened.source.original if written_as is read_as else None
            with sharing.watching() as watched:
                results = _compute(path, opened, source, written_as, progress)
                written_as.write(draft, results, original)
            # It may look at the samples, so the input must still be open.
            shared = functools.partial(_shared_axes, opened, watched)
            parts = (
                [] if options.quiet else summary.of_fields(opened.prepared, results, recipe, shared)
            )
            if report:
                parts += _report(report, path, draft, written_as, results, opened)
    if not options.quiet:
        parts += summary.of_rest(opened.source, read_as, written_as)
        dtype, seconds = results[0].values.dtype, time.perf_counter() - start
        parts.append(summary.of_writing(dtype, opened.is_streamed, seconds))
        print(errors.printable(f"{path} -> {target}: {'; '.join(parts)}"))


def run(options: Options) -> int:
    if options.recipe.spacing and not options.recipe.derivative:
        raise Refusal("--spacing applies only to --derivative")
    source = NoiseSource(options.recipe)
    targets = outputs.targets(options.inputs, options.output)
    reports = outputs.reports(options.report, targets, options.force) if options.report else {}
    if source.path:
        outputs.check_spared(source.path, [*targets.values(), *reports.values()])
    return errors.for_each(
        targets, lambda path: _denoise_file(path, targets[path], reports.get(path), source, options)
    )
