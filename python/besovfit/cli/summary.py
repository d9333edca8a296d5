"""What was found and done, in the words of the summary line."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from besovfit import Noise
from besovfit._core import fewest_for_a_level
from besovfit._data.arrays import Array
from besovfit._data.coordinates import sampling
from besovfit._data.labels import runs
from besovfit._data.labels.passing import listed
from besovfit._data.layout import resolve
from besovfit._io import selection
from besovfit._io.formats import Format
from besovfit._io.options import Recipe
from besovfit._io.source import FEWEST_BANDS, Field, Role, Source
from besovfit._noise.words import LEAST_NAMED_TAILS
from besovfit.cli.prepared import Outcome, PreparedField

# The summary is one line, so it names this many fields at most.
MOST_NAMED = 4
Shared = Callable[[PreparedField, Outcome], list[int]]  # the shared axes that were used


def _span(values: ArrayLike, digits: int = 3) -> str:
    low, high = f"{np.min(values):.{digits}g}", f"{np.max(values):.{digits}g}"
    return low if low == high else f"{low} to {high}"


def has_level(noise: Noise) -> Array:
    """For each item."""
    return np.asarray(np.any([noise.sigma, noise.gain, noise.speckle], axis=0))


def of_noise(noise: Noise) -> str:
    """Over those of its items that have a level."""
    chosen = has_level(noise)
    sigma, speckle, tails, rounding = (
        np.asarray(part)[chosen]
        for part in (noise.sigma, noise.speckle, noise.tails, noise.rounding)
    )
    colour = "white" if noise.correlation is None else "correlated"
    text = f"{colour} {'Rician ' * noise.rician}noise, sigma {_span(sigma)}"
    text += " times a profile" if noise.profile is not None else ""
    if np.any(noise.gain):
        text += f" and {'growing' if np.max(noise.gain) > 0 else 'falling'} with the signal"
    parts = [text]
    parts += [f"speckle of {_span(100 * speckle)}%"] if speckle.any() else []
    if noise.field is not None and (noise.field != 1).any():
        parts.append(f"times {_span(noise.field[chosen], 2)} from place to place")
    if (tails >= LEAST_NAMED_TAILS).any():
        parts.append(f"heavy tails (excess kurtosis {_span(np.abs(tails), 2)})")
    parts += [f"rounded to steps of {_span(rounding[rounding > 0])}"] if rounding.any() else []
    return ", ".join(parts)


def _which(is_lacking: Array, labels: Sequence[str]) -> str:
    if is_lacking.all():
        return ""
    if is_lacking.shape == (len(labels),):
        return f" for {listed(np.asarray(labels)[is_lacking])}"
    return f" for {is_lacking.sum()} of {is_lacking.size} items"


def of_estimate(noise: Noise, prepared: PreparedField, fate: str) -> str:
    """`fate` says what becomes of the items without a level."""
    is_lacking = ~has_level(noise)
    parts = [] if is_lacking.all() else [of_noise(noise)]
    if is_lacking.any():
        which = _which(is_lacking, prepared.field.labels)
        most = np.broadcast_to(prepared.counts(), noise.shape)[is_lacking].max()
        reason = f" (it takes {fewest_for_a_level} samples, not {most})" * bool(
            most < fewest_for_a_level
        )
        parts.append(f"no noise level could be found{which}{reason}, so {fate}{which and ' there'}")
    return ", ".join(parts)


def shared_axis(field: Field, axes: Sequence[int]) -> str | None:
    """The name of the one that most members of the batch have."""
    return field.dims[statistics.mode(sorted(axes))] if axes else None


def of_sharing(prepared: PreparedField, axes: Sequence[int]) -> list[str]:
    """Nothing is said of a signal or a picture that has no such axis."""
    field, (smoothed, channel) = prepared.field, prepared.choice
    if name := shared_axis(field, axes):
        return [f"the items along {'axis ' * name.isdecimal()}{name} share their structure"]
    is_space = (field.roles[a] in (Role.SPACE, Role.UNKNOWN) for a in smoothed)
    is_picture = len(smoothed) == 2 and all(is_space)
    has_bands = channel is not None and field.shape[channel] >= FEWEST_BANDS
    is_stack = has_bands or (len(smoothed) > 1 and not is_picture)
    return ["no axis was found whose items share their structure"] * is_stack


def _of_level(prepared: PreparedField, outcome: Outcome, recipe: Recipe) -> str:
    noise = outcome.noise
    if not isinstance(noise, Noise):
        return f"sigma from {recipe.sigma}" + f" ({noise.name})" * bool(noise.name)
    if recipe.sigma and not isinstance(recipe.sigma, Path):
        return f"stated sigma {', '.join(f'{sigma:g}' for sigma in recipe.sigma)}"
    text = of_estimate(noise, prepared, "nothing was removed")
    text += " (--sigma states a level)" * (not has_level(noise).any())
    return f"from {recipe.noise}: {text}" if recipe.noise else text


def _of_coordinates(prepared: PreparedField) -> list[str]:
    """What is out of the ordinary in where the samples lie, and in what they are."""
    request, dims, parts = prepared.request, prepared.field.dims, []
    for axis, x in request.spacing.items():
        if np.ndim(x):
            distinct = np.unique(x)
            is_uneven = sampling(distinct, distinct.size, "").sites is not None
            words = {"uneven": is_uneven, "repeated": distinct.size < x.size}
            words["unsorted"] = runs.order(x) is not None
            if axis not in prepared.field.longitudes and any(words.values()):
                parts.append(f"{dims[axis]} {' and '.join(filter(words.get, words))}")
    periodic = resolve(request.y.shape, *prepared.choice).periodic_axes(request.periodic)
    parts += [f"{dims[axis]} periodic" for axis in periodic]
    return parts + ["taken as angles"] * bool(request.circle)


def _of_field(prepared: PreparedField, outcome: Outcome, recipe: Recipe, shared: Shared) -> str:
    smoothed, channel = outcome.choice
    field, dims = outcome.field, outcome.field.dims
    along = prepared.along
    parts = [
        f"{field.name} {'x'.join(map(str, field.shape))}".strip(),
        f"smoothed along {'axes ' if along[0].isdecimal() and not field.labels else ''}{along}",
    ]
    others = [axis for axis in range(field.ndim) if axis not in (*smoothed, channel)]
    apart = [dims[axis] for axis in others if field.shape[axis] > 1 and not field.labels]
    parts += [f"each {', '.join(apart)} on its own"] if apart else []
    parts += [f"channels {dims[channel]}"] if channel is not None else []
    parts += ["alpha kept"] if field.alpha is not None else []
    parts += _of_coordinates(prepared)
    stated = " by --spacing" if recipe.spacing and not field.labels else ""
    parts += [f"derivative {n} in {dims[axis]}{stated}" for axis, n in outcome.orders.items()]
    parts += [f"strength {recipe.strength:g}"] if recipe.strength != 1 else []
    parts += ["--outliers remove"] if recipe.outliers == "remove" else []
    parts.append(_of_level(prepared, outcome, recipe))
    if recipe.strength and not outcome.orders:
        parts += of_sharing(prepared, shared(prepared, outcome))
    is_rician = outcome.noise.rician if isinstance(outcome.noise, Noise) else recipe.rician
    return ", ".join(parts + ["noise floor removed"] * bool(is_rician and recipe.strength))


def of_fields(
    prepared: list[PreparedField], outcomes: list[Outcome], recipe: Recipe, shared: Shared
) -> list[str]:
    more = len(outcomes) - MOST_NAMED
    named = [
        _of_field(*each, recipe, shared)
        for each in zip(prepared[:MOST_NAMED], outcomes, strict=False)
    ]
    return named + ([f"{more} more"] if more > 0 else [])


def of_rest(source: Source, read_as: Format, written_as: Format) -> list[str]:
    """Another format takes the result alone."""
    is_same = written_as is read_as
    fate = "passed through" if is_same else "left out"
    remarks = [f"{fate} {selection.passed_in_words(source)}"] if source.passed else []
    remarks += source.notes
    return remarks + ([] if is_same else ["the metadata is not carried over"])


def of_writing(dtype: np.dtype, is_streamed: bool, seconds: float) -> str:
    rounding = ", rounded and saturated," if dtype.kind in "iu" else ""
    return f"{'streamed' if is_streamed else 'wrote'} {dtype}{rounding} in {seconds:.1f} s"
