"""`besovfit noise`."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from besovfit import Noise
from besovfit._io import selection
from besovfit._io.options import InputOptions, Recipe, Target
from besovfit.cli import errors, inputs
from besovfit.cli.prepared import PreparedField


class Options(NamedTuple):
    inputs: list[Path]
    input_options: InputOptions
    json: bool


def _record(prepared: PreparedField, noise: Noise) -> dict[str, object]:
    """The first four arguments of `Noise`, and under "noise" the whole of it."""
    field, (smoothed, channel) = prepared.field, prepared.choice
    parts = "sigma", "gain", "offset", "correlation"
    return {
        "name": field.name,
        "shape": field.shape,
        "dims": field.dims,
        "axes": [field.dims[axis] for axis in smoothed],
        "channel_axis": None if channel is None else field.dims[channel],
        **({"columns": list(field.labels)} if field.labels else {}),
        **{part: np.asarray(getattr(noise, part)).tolist() for part in parts},
        "noise": noise.to_dict(),
    }


def _print_noise(path: Path, prepared: PreparedField, noise: Noise) -> None:
    field = prepared.field
    along = ", ".join(field.dims[axis] for axis in prepared.choice.smoothed)
    if field.labels and noise.shape == field.shape[1:]:
        print(errors.printable(f"{path}, along {along}:"))
        for index, label in enumerate(field.labels):
            print(" ", errors.printable(f"{label}: {noise[index]}"))
    else:
        print(errors.printable(f"{path} {field.name}".strip() + f", along {along}:"))
        print(noise)


def _describe_file(path: Path, options: Options) -> None:
    with inputs.opened(path, options.input_options, Recipe(), Target()) as opened:
        found = [(prepared, prepared.estimate()) for prepared in opened.prepared]
    if options.json:
        arrays = [_record(*each) for each in found]
        left_out = {str(name): reason for name, reason in opened.source.passed.items()}
        print(json.dumps({"file": str(path), "arrays": arrays, "left_out": left_out}))
        return
    for prepared, noise in found:
        _print_noise(path, prepared, noise)
    if opened.source.passed:
        print(errors.printable(f"{path}: left out {selection.passed_in_words(opened.source)}"))


def run(options: Options) -> int:
    return errors.for_each(options.inputs, lambda path: _describe_file(path, options))
