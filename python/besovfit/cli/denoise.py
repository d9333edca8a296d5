"""`besovfit denoise`."""

import contextlib
import sys
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from besovfit import Noise
from besovfit._data.labels.cf.packing import floating
from besovfit.cli import errors, faults, formats, inputs, outputs, selection
from besovfit.cli.errors import Refusal
from besovfit.cli.job import Job
from besovfit.cli.source import Reading, Result, Source

# The summary is one line, so it names this many fields at most.
MOST_NAMED = 4


def _dtype(job: Job, kind: formats.Format) -> np.dtype[Any]:
    options, own = job.options, job.field.dtype
    if kind is not formats.PNG:
        return np.dtype(options.dtype or floating(own))
    dtype: np.dtype[Any] = np.dtype(options.dtype or own).newbyteorder("=")
    if dtype not in (np.uint8, np.uint16) or (options.derivative and not options.dtype):
        raise Refusal(
            "PNG holds only uint8 or uint16, which would round and saturate this result: "
            "write .tif, or pass one of those as --dtype"
        )
    return dtype


def _brief(noise: Noise, job: Job) -> str:
    if job.options.sigma is not None:
        return f"stated sigma {', '.join(f'{s:g}' for s in job.options.sigma)}"
    low, high = (f"{f(noise.sigma):.3g}" for f in (np.min, np.max))
    if not np.any(noise.sigma) and not np.any(noise.gain):
        return "no noise found"
    text = f"{'white' if noise.correlation is None else 'correlated'} noise, sigma {low}"
    text += f" to {high}" if high != low else ""
    return text + (" and growing with the signal" if np.any(noise.gain) else "")


def _describe(job: Job, noise: Noise, result: Result) -> str:
    field, (smoothed, channel) = job.field, job.choice
    along = ", ".join(field.dims[a] for a in smoothed)
    parts = [
        f"{field.name} {'x'.join(map(str, field.shape))}".strip(),
        f"smoothed along {'axes ' if along[0].isdecimal() and not field.labels else ''}{along}",
    ]
    apart = [
        dim
        for a, dim in enumerate(field.dims)
        if a not in (*smoothed, channel) and field.shape[a] > 1 and not field.labels
    ]
    parts += [f"each {', '.join(apart)} on its own"] if apart else []
    parts += [f"channels {field.dims[channel]}"] if channel is not None else []
    parts += ["alpha kept"] if field.alpha is not None else []
    stated = " by --spacing" if job.options.spacing and not field.labels else ""
    parts += [f"derivative {k} in {field.dims[a]}{stated}" for a, k in result.nu.items()]
    return ", ".join([*parts, _brief(noise, job)])


def _remarks(source: Source, own: formats.Format, kind: formats.Format) -> list[str]:
    """Another format takes the result alone."""
    fate = "passed through" if kind is own else "left out"
    remarks = [f"{fate} {selection.passed_in_words(source)}"] if source.passed else []
    remarks += source.notes
    return remarks + ([] if kind is own else [f"the {own.title} metadata is not carried over"])


def _too_many(jobs: list[Job], own: formats.Format) -> Refusal:
    again = f"write {own.title} again"
    if any(job.field.is_part for job in jobs):
        return Refusal(f"another format cannot tell the stations of a ragged array apart: {again}")
    names = selection.listed(job.field.name for job in jobs)
    return Refusal(f"choose one of {names} with --variables, or {again}")


def _one(path: Path, target: Path, report: Path | None, options: Namespace) -> None:
    start = time.perf_counter()
    own, kind = formats.of_input(path), formats.of_output(target, path)
    outputs.check_free(target, options.force, path)
    progress = sys.stderr.isatty() and not options.quiet
    # The input is closed before the draft takes the target's place, as they may be one file.
    with (
        faults.drafting(target) as draft,
        faults.watching(path),
        inputs.opened(path, options, draft, progress) as (source, jobs, streamed),
    ):
        if kind is not own and len(jobs) > 1:
            raise _too_many(jobs, own)
        dtypes = [_dtype(job, kind) for job in jobs]
        noises = [job.noise() for job in jobs]
        results = [j.run(n, t, progress) for j, n, t in zip(jobs, noises, dtypes, strict=True)]
        kind.module().write(draft, results, source.native if kind is own else None)
        if report:
            from besovfit.cli.report import draw

            with contextlib.ExitStack() as stack:
                afters = [result.values for result in results]
                if streamed:  # reading a slice back is far less work than computing it again
                    saved = kind.read(draft, Reading(options, stack, draft.parent)).fields
                    by_name = {field.name: field for field in saved}
                    afters = [
                        after if job.field.is_part else by_name.get(job.field.name, saved[0])
                        for job, after in zip(jobs, afters, strict=True)
                    ]
                draw(report, path.name, jobs, noises, afters)
    if not options.quiet:
        found = [_describe(*each) for each in zip(jobs, noises, results, strict=True)]
        if len(found) > MOST_NAMED:
            found[MOST_NAMED:] = [f"{len(found) - MOST_NAMED} more"]
        found += _remarks(source, own, kind)
        how = f"{'streamed' if streamed else 'wrote'} {dtypes[0]}"
        how += ", rounded and saturated," if dtypes[0].kind in "iu" else ""
        found.append(f"{how} in {time.perf_counter() - start:.1f} s")
        print(errors.printable(f"{path} -> {target}: {'; '.join(found)}"))


def run(options: Namespace) -> int:
    if options.spacing and not options.derivative:
        raise Refusal("--spacing applies only to --derivative")
    targets = outputs.targets(options)
    reports = outputs.reports(options, targets)
    return errors.for_each(targets, lambda p: _one(p, targets[p], reports.get(p), options))
