"""Each command's options, typed. argparse's namespace goes no further than this file."""

import inspect
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from besovfit._io.options import Selection, Streaming, TableOptions

Options = TypeVar("Options")


class InputOptions(NamedTuple):
    """What `denoise` and `noise` share."""

    paths: Sequence[Path]
    channel_axis: str | None
    selection: Selection
    table: TableOptions
    streaming: Streaming


class Recipe(NamedTuple):
    """What the library is asked to compute."""

    sigma: Sequence[float] | None
    effort: str
    order: int | None
    fill: bool
    clip: Sequence[float | None] | None
    dtype: str | None
    derivative: Sequence[int] | None
    spacing: Sequence[float] | None


class DenoiseOptions(NamedTuple):
    input: InputOptions
    recipe: Recipe
    output: str  # as typed: a slash at its end makes it a folder
    report: Path | None
    force: bool
    quiet: bool


class NoiseOptions(NamedTuple):
    input: InputOptions
    json: bool


class RateOptions(NamedTuple):
    """The letters are the paper's, and those of `minimax_rate`."""

    s: float
    p: float
    d: int
    q: float
    m: float | None  # either this or `error` is given
    error: float
    sigma: float
    radius: float | None
    json: bool


class DemoOptions(NamedTuple):
    picture: Path | None
    force: bool


def _filled(options: type[Options], parsed: Namespace, **parts: object) -> Options:
    """Each field that is not among the `parts` takes the argument of its name."""
    given = vars(parsed) | parts
    return options(**{name: given[name] for name in inspect.get_annotations(options)})


def _input(parsed: Namespace, sigma_count: int) -> InputOptions:
    selection = Selection(parsed.variables or (), parsed.axes or (), parsed.even, sigma_count)
    table, streaming = _filled(TableOptions, parsed), _filled(Streaming, parsed)
    return InputOptions(parsed.inputs, parsed.channel_axis, selection, table, streaming)


def typed(parsed: Namespace) -> DenoiseOptions | NoiseOptions | RateOptions | DemoOptions:
    if parsed.command == "denoise":
        shared = _input(parsed, len(parsed.sigma or ()))
        return _filled(DenoiseOptions, parsed, input=shared, recipe=_filled(Recipe, parsed))
    if parsed.command == "noise":
        return NoiseOptions(_input(parsed, 0), parsed.json)
    if parsed.command == "rate":
        return _filled(RateOptions, parsed)
    return _filled(DemoOptions, parsed)
