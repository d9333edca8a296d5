"""The line in which `besovfit denoise` says what it did to a file."""

import numpy as np

from besovfit import Noise
from besovfit._io import selection
from besovfit._io.formats import Format
from besovfit._io.source import Source
from besovfit.cli.options import Method
from besovfit.cli.prepared import Outcome

# The summary is one line, so it names this many fields at most.
MOST_NAMED = 4


def _noise(noise: Noise, method: Method) -> str:
    if method.sigma is not None:
        return f"stated sigma {', '.join(f'{sigma:g}' for sigma in method.sigma)}"
    low, high = f"{np.min(noise.sigma):.3g}", f"{np.max(noise.sigma):.3g}"
    if not np.any(noise.sigma) and not np.any(noise.gain):
        return "no noise found"
    text = f"{'white' if noise.correlation is None else 'correlated'} noise, sigma {low}"
    text += f" to {high}" if high != low else ""
    return text + (" and growing with the signal" if np.any(noise.gain) else "")


def _field(outcome: Outcome, method: Method) -> str:
    (smoothed, channel), noise, result = outcome
    field, dims = result.field, result.field.dims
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
    stated = " by --spacing" if method.spacing and not field.labels else ""
    parts += [f"derivative {n} in {dims[axis]}{stated}" for axis, n in result.orders.items()]
    return ", ".join([*parts, _noise(noise, method)])


def of_fields(outcomes: list[Outcome], method: Method) -> list[str]:
    more = len(outcomes) - MOST_NAMED
    named = [_field(outcome, method) for outcome in outcomes[:MOST_NAMED]]
    return named + ([f"{more} more"] if more > 0 else [])


def of_the_rest(source: Source, read_as: Format, written_as: Format) -> list[str]:
    """Another format takes the result alone."""
    is_same = written_as is read_as
    fate = "passed through" if is_same else "left out"
    remarks = [f"{fate} {selection.passed_in_words(source)}"] if source.passed else []
    remarks += source.notes
    return remarks + ([] if is_same else [f"the {read_as.title} metadata is not carried over"])


def of_writing(dtype: np.dtype, is_streamed: bool, seconds: float) -> str:
    rounding = ", rounded and saturated," if dtype.kind in "iu" else ""
    return f"{'streamed' if is_streamed else 'wrote'} {dtype}{rounding} in {seconds:.1f} s"
