"""`besovfit noise`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from besovfit import Noise
from besovfit._io import noise_file, selection
from besovfit._io.options import InputOptions, Recipe, Target
from besovfit._noise import words
from besovfit.cli import errors, inputs, summary
from besovfit.cli.prepared import PreparedField


class Options(NamedTuple):
    inputs: list[Path]
    input_options: InputOptions
    correlated: bool | None
    rician: bool
    json: bool


class _Found(NamedTuple):
    prepared: PreparedField
    noise: Noise
    in_short: str
    shared_axes: list[int]

    def record(self) -> dict[str, object]:
        field, choice = self.prepared.field, self.prepared.choice
        shared = summary.shared_axis(field, self.shared_axes)
        return noise_file.record(field, choice, shared, self.noise, self.in_short)


def _print_sentence(text: str) -> None:
    print(errors.printable(f"{text[0].upper()}{text[1:]}."))


def _print_noise(path: Path, found: _Found) -> None:
    prepared, noise, in_short, shared_axes = found
    field, has_level = prepared.field, summary.has_level(noise)
    along = prepared.along
    is_by_column = bool(field.labels) and noise.shape == field.shape[1:]
    title = str(path) if is_by_column else f"{path} {field.name}".strip()
    print(errors.printable(f"{title}, along {along}:"))
    if is_by_column:
        for index in np.flatnonzero(has_level).tolist():
            print(" ", errors.printable(f"{field.labels[index]}: {noise[index]}"))
    elif has_level.any():
        print(noise)
    is_cut_short = not is_by_column and has_level.size > words.MOST_ITEMS
    if is_cut_short and has_level.any():
        print(errors.printable(f"Over all of them: {in_short}."))
    elif not has_level.all():
        _print_sentence(in_short)
    for text in summary.of_sharing(prepared, shared_axes):
        _print_sentence(text)


def _describe_file(path: Path, options: Options) -> None:
    found, recipe = [], Recipe(correlated=options.correlated, rician=options.rician)
    with inputs.opened(path, options.input_options, recipe, Target()) as opened:
        for prepared in opened.prepared:
            noise = prepared.estimate(recipe)
            in_short = summary.of_estimate(noise, prepared, "nothing would be removed")
            found.append(_Found(prepared, noise, in_short, prepared.shared_axes(recipe, noise)))
    if options.json:
        records = [each.record() for each in found]
        print(noise_file.line(path, records, opened.source.passed))
        return
    for each in found:
        _print_noise(path, each)
    if opened.source.passed:
        print(errors.printable(f"{path}: left out {selection.passed_in_words(opened.source)}"))


def run(options: Options) -> int:
    return errors.for_each(options.inputs, lambda path: _describe_file(path, options))
