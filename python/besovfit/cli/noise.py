"""`besovfit noise`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from besovfit import Noise
from besovfit.cli import errors, faults, inputs, selection
from besovfit.cli.job import Job


def _record(job: Job, noise: Noise) -> dict[str, Any]:
    """Its last four entries are the arguments of `Noise`."""
    field, (smoothed, channel) = job.field, job.choice
    return {
        "name": field.name,
        "shape": field.shape,
        "dims": field.dims,
        "axes": [field.dims[a] for a in smoothed],
        "channel_axis": None if channel is None else field.dims[channel],
        **({"columns": list(field.labels)} if field.labels else {}),
        **{
            key: np.asarray(getattr(noise, key)).tolist()
            for key in ("sigma", "gain", "offset", "correlation")
        },
    }


def _one(path: Path, options: Namespace) -> None:
    with faults.watching(path), inputs.opened(path, options) as (source, jobs, _):
        found = [(job, job.estimate()) for job in jobs]
    if options.json:
        arrays = [_record(*each) for each in found]
        left_out = {str(name): reason for name, reason in source.passed.items()}
        print(json.dumps({"file": str(path), "arrays": arrays, "left_out": left_out}))
        return
    for job, noise in found:
        field = job.field
        along = ", ".join(field.dims[a] for a in job.choice.smoothed)
        if field.labels and noise.shape == field.shape[1:]:
            print(errors.printable(f"{path}, along {along}:"))
            for index, label in enumerate(field.labels):
                print(" ", errors.printable(f"{label}: {noise[index]}"))
        else:
            print(errors.printable(f"{path} {field.name}".strip() + f", along {along}:"))
            print(noise)
    if source.passed:
        print(errors.printable(f"{path}: left out {selection.passed_in_words(source)}"))


def run(options: Namespace) -> int:
    return errors.for_each(options.inputs, lambda path: _one(path, options))
