"""`besovfit denoise`."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from besovfit import Noise
from besovfit._data.labels.cf.packing import floating
from besovfit._io import faults, formats, selection
from besovfit._io.errors import Refusal
from besovfit._io.formats import Format
from besovfit._io.options import InputOptions, Recipe, Target
from besovfit._io.source import Field, Source, Stored
from besovfit.cli import errors, inputs, outputs
from besovfit.cli.outputs import Paths
from besovfit.cli.prepared import Outcome, PreparedField

# The summary is one line, so it names this many fields at most.
MOST_NAMED = 4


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
    names = selection.listed(field.name for field in fields)
    return Refusal(f"choose one of {names} with --variables, or {again}")


def _compute(
    prepared: list[PreparedField], recipe: Recipe, written_as: Format, progress: bool
) -> list[Outcome]:
    """Every noise is found first, so that a refusal comes before the long part of the work."""
    dtypes = [_dtype(each.field, recipe, written_as) for each in prepared]
    noises = [each.noise(recipe.sigma) for each in prepared]
    work = zip(prepared, noises, dtypes, strict=True)
    return [each.run(recipe, noise, dtype, progress) for each, noise, dtype in work]


@contextlib.contextmanager
def _written(
    results: list[Outcome], opened: inputs.Opened, draft: Path, written_as: Format
) -> Iterator[list[Stored]]:
    """The results. Reading a streamed one's slice back is far less work than computing it again."""
    if not opened.is_streamed:
        yield [result.values for result in results]
        return
    with contextlib.ExitStack() as stack:
        saved = written_as.read(draft, opened.reading._replace(stack=stack)).fields
        by_name = {field.name: field for field in saved}
        yield [
            result.values if result.field.part else by_name.get(result.field.name, saved[0])
            for result in results
        ]


def _noise_in_words(noise: Noise, recipe: Recipe) -> str:
    if recipe.sigma is not None:
        return f"stated sigma {', '.join(f'{sigma:g}' for sigma in recipe.sigma)}"
    low, high = f"{np.min(noise.sigma):.3g}", f"{np.max(noise.sigma):.3g}"
    if not np.any(noise.sigma) and not np.any(noise.gain):
        return "no noise found"
    text = f"{'white' if noise.correlation is None else 'correlated'} noise, sigma {low}"
    text += f" to {high}" if high != low else ""
    return text + (" and growing with the signal" if np.any(noise.gain) else "")


def _field_in_words(outcome: Outcome, recipe: Recipe) -> str:
    smoothed, channel = outcome.choice
    field, dims = outcome.field, outcome.field.dims
    along = ", ".join(dims[axis] for axis in smoothed)
    parts = [
        f"{field.name} {'x'.join(map(str, field.shape))}".strip(),
        f"smoothed along {'axes ' if along[0].isdecimal() and not field.labels else ''}{along}",
    ]
    others = [axis for axis in range(field.ndim) if axis not in (*smoothed, channel)]
    apart = [dims[axis] for axis in others if field.shape[axis] > 1 and not field.labels]
    parts += [f"each {', '.join(apart)} on its own"] if apart else []
    parts += [f"channels {dims[channel]}"] if channel is not None else []
    parts += ["alpha kept"] if field.alpha is not None else []
    stated = " by --spacing" if recipe.spacing and not field.labels else ""
    parts += [f"derivative {n} in {dims[axis]}{stated}" for axis, n in outcome.orders.items()]
    return ", ".join([*parts, _noise_in_words(outcome.noise, recipe)])


def _fields_in_words(outcomes: list[Outcome], recipe: Recipe) -> list[str]:
    more = len(outcomes) - MOST_NAMED
    named = [_field_in_words(outcome, recipe) for outcome in outcomes[:MOST_NAMED]]
    return named + ([f"{more} more"] if more > 0 else [])


def _rest_in_words(source: Source, read_as: Format, written_as: Format) -> list[str]:
    """Another format takes the result alone."""
    is_same = written_as is read_as
    fate = "passed through" if is_same else "left out"
    remarks = [f"{fate} {selection.passed_in_words(source)}"] if source.passed else []
    remarks += source.notes
    return remarks + ([] if is_same else [f"the {read_as.title} metadata is not carried over"])


def _writing_in_words(dtype: np.dtype, is_streamed: bool, seconds: float) -> str:
    rounding = ", rounded and saturated," if dtype.kind in "iu" else ""
    return f"{'streamed' if is_streamed else 'wrote'} {dtype}{rounding} in {seconds:.1f} s"


def _denoise_file(path: Path, targets: Paths, reports: Paths, options: Options) -> None:
    start, recipe, target = time.perf_counter(), options.recipe, targets[path]
    read_as, written_as = formats.of_input(path), formats.of_output(target, path)
    outputs.check_free(target, options.force, path)
    progress = sys.stderr.isatty() and not options.quiet
    # The input is closed before the draft takes the target's place, as they may be one file.
    with faults.drafting(target) as draft:
        output = Target(target, written_as.name, draft.parent)
        with inputs.opened(path, options.input_options, recipe, output, progress) as opened:
            if written_as is not read_as and len(opened.prepared) > 1:
                raise _too_many([each.field for each in opened.prepared], read_as)
            results = _compute(opened.prepared, recipe, written_as, progress)
            original = opened.source.original if written_as is read_as else None
            written_as.write(draft, results, original)
            if report := reports.get(path):
                from besovfit.cli.report import draw

                with _written(results, opened, draft, written_as) as afters:
                    draw(report, path.name, results, afters)
    if not options.quiet:
        parts = _fields_in_words(results, recipe)
        parts += _rest_in_words(opened.source, read_as, written_as)
        dtype, seconds = results[0].values.dtype, time.perf_counter() - start
        parts.append(_writing_in_words(dtype, opened.is_streamed, seconds))
        print(errors.printable(f"{path} -> {target}: {'; '.join(parts)}"))


def run(options: Options) -> int:
    if options.recipe.spacing and not options.recipe.derivative:
        raise Refusal("--spacing applies only to --derivative")
    targets = outputs.targets(options.inputs, options.output)
    reports = outputs.reports(options.report, targets, options.force) if options.report else {}
    return errors.for_each(targets, lambda path: _denoise_file(path, targets, reports, options))
